"""Makes inputs and reference outputs, and compares a module with them."""
