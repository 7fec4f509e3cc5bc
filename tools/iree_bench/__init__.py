"""The tools behind rules_iree_bench: a subpackage per stage."""
