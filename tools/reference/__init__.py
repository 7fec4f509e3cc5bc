"""Writes docs/reference.md from the docstrings of the public .bzl files."""
