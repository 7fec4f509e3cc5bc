"""Takes a test of each operator through these rules, and through bare IREE."""
