"""Shows one kernel on both sides of a comparison."""
