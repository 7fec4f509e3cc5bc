"""Prepares a model for the compiler as a preset asks, for one platform."""
