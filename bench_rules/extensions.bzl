"""The `iree` module extension: remote model files, and the choice of Python and QEMU."""

load("//bench_rules/private/repos:extension.bzl", _iree = "iree")

iree = _iree
