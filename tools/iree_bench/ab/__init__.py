"""Times two builds of a benchmark in turns."""
