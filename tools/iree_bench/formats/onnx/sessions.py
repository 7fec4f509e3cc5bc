"""Starts ONNX Runtime."""

import os
from pathlib import Path
from typing import Any


def load() -> Any:
    # Set before the import, or ONNX Runtime reports to its makers. Actions use no network.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    return onnxruntime


def start(
    model: Path | bytes, *, threads: int = 1, optimized: bool = True, saved_as: Path | None = None
) -> Any:
    """`saved_as` is where to write the graph that the session runs."""
    onnxruntime = load()
    options = onnxruntime.SessionOptions()
    if not optimized:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    if saved_as:
        options.optimized_model_filepath = str(saved_as)
        options.add_session_config_entry(
            "session.optimized_model_external_initializers_file_name", f"{saved_as.stem}.weights"
        )
    else:
        # Or a peer's int8 products saturate on AVX2, and it fails its check.
        options.add_session_config_entry("session.x64quantprecision", "1")
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # Errors are raised as well as logged.
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
