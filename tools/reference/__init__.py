"""Writes the generated files: the two reference pages, and Starlark's copy of the tables."""
