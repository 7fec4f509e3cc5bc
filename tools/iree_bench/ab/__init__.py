"""Builds benchmarks in two ways, and times the two builds in turns."""
