"""Keeps results by commit and machine."""
