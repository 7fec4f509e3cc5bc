"""Measures the rules themselves. See docs/figures.md."""
