"""Measures how often the verdicts are wrong."""
