"""Replaces the ONNX nodes that IREE can't compile, or computes wrongly, with equivalent ones."""
