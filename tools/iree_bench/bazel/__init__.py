"""Drives Bazel and git, and writes Starlark."""
