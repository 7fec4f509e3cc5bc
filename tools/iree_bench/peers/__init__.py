"""Runs a model in its own framework, to time it beside IREE."""
