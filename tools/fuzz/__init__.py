"""Tries the importers, presets and libraries on random graphs. See docs/development.md."""
