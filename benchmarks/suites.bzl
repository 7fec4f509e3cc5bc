"""Splits the catalog's modules between a suite and its `_large` suite."""

load("//bench_rules:defs.bzl", "iree_benchmark_suite")

visibility("private")

def _settings(module):
    budget = module.entry.dispatch_budgets.get(module.platform)
    return {
        "budgets": {"dispatch_count": budget} if budget else {},
        "tags": module.entry.tags + [module.platform, module.variant],
    }

def with_settings(modules):
    """From suite_modules, for iree_benchmark_suite."""
    return {module.label: _settings(module) for module in modules}

def catalog_suite(name, modules, large_settings = {}, **kwargs):
    """Declares `<name>` of the quick modules, and `<name>_large`, which is manual by default, of the slow ones.

    Args:
      name: The suite's name.
      modules: From suite_modules.
      large_settings: More of iree_benchmark_suite's attributes, for `<name>_large`.
      **kwargs: For both.
    """
    iree_benchmark_suite(
        name = name,
        modules = with_settings([module for module in modules if not module.slow]),
        **kwargs
    )
    iree_benchmark_suite(
        name = name + "_large",
        modules = with_settings([module for module in modules if module.slow]),
        **({"tags": ["manual"]} | kwargs | large_settings)
    )
