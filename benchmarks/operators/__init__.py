"""Writes the operator suite's models. Each holds a group of cases, with an output for each."""
