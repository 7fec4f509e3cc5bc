"""For the BUILD file that `bench tune` writes."""

load(":benchmark.bzl", "iree_benchmark")
load(":import.bzl", "iree_import")
load(":module.bzl", "iree_candidate_library", "iree_candidate_module")

# That file is in another repository.
visibility("public")

def candidate(name, module, benchmark, is_library = False):
    """Declares a benchmark, and its module `<name>.module`.

    Args:
      name: The benchmark's name.
      module: A ready module's label, or iree_module's attributes.
      benchmark: iree_benchmark's.
      is_library: Whether those attributes are iree_cc_library's.
    """
    if type(module) == "string":
        native.alias(name = name + ".module", actual = module, testonly = True)
    else:
        (iree_candidate_library if is_library else iree_candidate_module)(name = name + ".module", testonly = True, variant = name, **module)
    iree_benchmark(name = name, module = name + ".module", timeout = "eternal", **benchmark)

def candidate_import(name, **kwargs):
    iree_import(name = name, testonly = True, **kwargs)
