"""Measures the rules themselves. See docs/speed.md."""
