"""Starts the programs that run a model."""
