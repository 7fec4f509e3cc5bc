"""iree_benchmark's test, which times a module on hardware and writes the result."""
