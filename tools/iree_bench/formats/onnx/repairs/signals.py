"""Fourier transforms, as products with constant matrices."""

import numpy as np

from iree_bench.formats.onnx.repairs.builder import Node, Value
from iree_bench.formats.onnx.repairs.control_flow import stack
from iree_bench.formats.repairing import Repair

MAX_LENGTH = 8192


def _transformed(node: Node, x: Value, length: int, *, onesided: bool, inverse: bool) -> Value:
    """Along the axis before the last, which holds the real and any imaginary part."""
    node.require(length <= MAX_LENGTH, f"its length is more than {MAX_LENGTH:,}")
    node.require(not (onesided and inverse), "it is both one-sided and inverse")
    samples, last = min(x.shape[-2], length), x.rank - 1
    turns = np.outer(np.arange(samples), np.arange(length // 2 + 1 if onesided else length))
    roots = np.exp((2j if inverse else -2j) * np.pi * turns / length) / (length if inverse else 1)
    real = x.slice(-2, 0, samples).at(0, last)
    parts = [real @ roots.real, real @ roots.imag]
    if x.shape[-1] == 2:
        imaginary = x.slice(-2, 0, samples).at(1, last)
        parts = [parts[0] - imaginary @ roots.imag, parts[1] + imaginary @ roots.real]
    return stack(parts, last)


def _dft(node: Node) -> Value:
    default = 1 if node.schema and "axis" in node.schema.attributes else -2
    axis = node[2].array.item() if node.optional(2) else node.get("axis", default)
    length = node[1].array.item() if node.optional(1) else node[0].shape[axis]
    x, settings = node[0].move_axis(axis, -2), {x: node.get(x) for x in ("onesided", "inverse")}
    return _transformed(node, x, length, **settings).move_axis(-2, axis)


def _stft(node: Node) -> Value:
    signal, step, window = node[0], node[1].array.item(), node.optional(2)
    length = window.shape[0] if window else node[3].array.item()
    starts = np.arange(0, signal.shape[1] - length + 1, step)
    frames = signal.reshape(*signal.shape[:2], -1).take(starts[:, None] + np.arange(length), 1)
    frames = frames * window.reshape(-1, 1) if window else frames
    return _transformed(node, frames, length, onesided=node.get("onesided", 1), inverse=False)


REPAIRS = {"DFT": Repair(_dft), "STFT": Repair(_stft)}
