"""The tools behind rules_iree_bench. docs/architecture.md describes their layers."""
