"""ONNX. Its graphs are those of the library onnx-ir."""
