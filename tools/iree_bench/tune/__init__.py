"""Searches for the flags and rewrites that make the best module."""
