"""Finds the commit or the release at which a benchmark changed."""
