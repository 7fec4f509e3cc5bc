"""Writes the declaration of a model, and pins the catalog's files."""
