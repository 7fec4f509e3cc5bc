"""Tells Bazel how much memory a model's actions take, so that it doesn't start too many at once."""

visibility(["//bench_rules/...", "//models/..."])

# `resource_set` takes only top-level functions, so there is one for each size.
def _small(_os, _input_count):
    return {"cpu": 1, "memory": 1536}

def _4_gib(_os, _input_count):
    return {"cpu": 1, "memory": 4 << 10}

def _8_gib(_os, _input_count):
    return {"cpu": 1, "memory": 8 << 10}

def _16_gib(_os, _input_count):
    return {"cpu": 1, "memory": 16 << 10}

def _32_gib(_os, _input_count):
    return {"cpu": 1, "memory": 32 << 10}

_BY_GIB = {1: _small, 4: _4_gib, 8: _8_gib, 16: _16_gib}

def resources(memory_gib):
    """The `resource_set` for one core and at least that much memory."""
    return ([each for gib, each in _BY_GIB.items() if memory_gib <= gib] + [_32_gib])[0]
