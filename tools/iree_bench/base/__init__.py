"""Errors, files, processes and tensors, which every other package uses."""
