"""Searches for the flags and mends that make the best module."""
