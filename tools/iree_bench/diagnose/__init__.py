"""Examines the set-up, and explains what a target runs."""
