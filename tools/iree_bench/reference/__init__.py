"""Has a model's own framework compute the outputs that modules are checked against."""
