"""The source formats. Each reads a file as a `Model`, which it can convert and run."""
