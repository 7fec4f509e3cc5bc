"""What a metric, a source format, a backend and a CPU architecture are, one row each."""
