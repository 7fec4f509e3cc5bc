"""Starts ONNX Runtime."""

import os
from pathlib import Path
from typing import Any


def start(model: Path, *, threads: int = 1, optimized: bool = True) -> Any:
    # Set before the import, or ONNX Runtime reports to its makers. Actions use no network.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    if not optimized:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # Or int8 products saturate on AVX2, which would pass for disagreement.
    options.add_session_config_entry("session.x64quantprecision", "1")
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # Errors are raised as well as logged.
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
