"""Checks and measures a module."""
