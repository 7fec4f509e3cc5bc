"""Checks a module and then measures it, in the same way on every device."""
