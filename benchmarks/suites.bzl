"""Splits the catalog's modules between a suite and its `_large` suite."""

load("//bench_rules:defs.bzl", "iree_benchmark_suite")

# buildifier: disable=bzl-visibility
load("//bench_rules/private:module.bzl", "iree_failing_module")
load("//models:modules.bzl", "VARIANTS")

visibility("private")

def failing_module(name, module):
    """Stands in for a module of suite_modules that is known not to compile. It hands the error to its benchmarks."""
    iree_failing_module(
        name = name,
        src = "//models:" + module.entry.name,
        platform = "//platforms:" + module.platform,
        variant = module.variant,
        tags = ["manual"],
        visibility = ["//visibility:private"],
        **VARIANTS[module.platform][module.variant]
    )

def _settings(module, compile_only):
    budget = module.entry.dispatch_budgets.get(module.platform)

    # A batch holds many inputs already, and takes minutes.
    checked_once = {} if module.entry.is_smallest_batch or compile_only else {"input_count": 1}
    return checked_once | {
        "budgets": {"dispatch_count": budget} if budget else {},
        "min_memory_gib": module.entry.min_memory_gib,
        "tags": module.entry.tags + [module.platform, module.variant],
    }

def with_settings(modules, compile_only = False):
    """From suite_modules, for iree_benchmark_suite."""
    return {":" + module.name if module.compile_failure else module.label: _settings(module, compile_only) for module in modules}

def _suite(name, modules, **kwargs):
    iree_benchmark_suite(
        name = name,
        modules = with_settings(modules, kwargs.get("compile_only")),
        known_failures = {module.name + "*": module.compile_failure for module in modules if module.compile_failure},
        **kwargs
    )

def catalog_suite(name, modules, large_settings = {}, **kwargs):
    """Declares `<name>` of the quick modules, and `<name>_large`, which is manual by default, of the slow ones.

    Args:
      name: The suite's name.
      modules: From suite_modules.
      large_settings: More of iree_benchmark_suite's attributes, for `<name>_large`.
      **kwargs: For both.
    """
    _suite(name, [module for module in modules if not module.slow], **kwargs)
    _suite(name + "_large", [module for module in modules if module.slow], **({"tags": ["manual"]} | kwargs | large_settings))
