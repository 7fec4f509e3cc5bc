"""The `iree` module extension: remote model files, releases of IREE, and the choice of Python and QEMU."""

load("//bench_rules/private/repos:extension.bzl", _iree = "iree")

iree = _iree
