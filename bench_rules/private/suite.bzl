"""iree_benchmark_suite"""

load(":benchmark.bzl", "iree_benchmark")
load(":labels.bzl", "refuse")
load(":module.bzl", "iree_failing_module", "iree_module_or_library")
load(":wildcard.bzl", "matches")
load(":workload.bzl", "shape_name")

visibility("//bench_rules/...")

def _target_name(label):
    return native.package_relative_label(label).name

def _with_settings(labels):
    """Pairs of a label and its own attributes for iree_benchmark, from a dict or from a plain list."""
    return labels.items() if type(labels) == "dict" else [(label, {}) for label in labels]

def _ready_rows(modules):
    return [
        struct(stem = _target_name(module), tags = [], settings = settings, module = module, attrs = None)
        for module, settings in _with_settings(modules)
    ]

_VARIANT_ATTRS = ["compiler", "dispatch_repeats", "flags", "preset"]

def _variant_attrs(name, variant, given):
    if type(given) == "string" or (type(given) == "dict" and [key for key in given if key not in _VARIANT_ATTRS]):
        refuse(name, 'the variant %r is %r. Give a list of flags, or a dict of some of %s, such as {"preset": "speed"}.' % (variant, given, _VARIANT_ATTRS))
    return given if type(given) == "dict" else {"flags": given}

def _matrix_rows(name, models, platforms, variants, compiler):
    rows = []
    for model, settings in _with_settings(models):
        for platform in platforms:
            for variant, given in variants.items():
                stem = "_".join([_target_name(model), _target_name(platform), variant])
                rows.append(struct(
                    stem = stem,
                    tags = [_target_name(platform), variant],
                    settings = settings,
                    module = "%s_%s_module" % (name, stem),
                    attrs = {"compiler": compiler} | _variant_attrs(name, variant, given) | {"platform": platform, "src": model, "variant": variant},
                ))
    return rows

def _tests_of(name, row, run_configs, common):
    """Each benchmark of one module, with its name but for the suite's, and its attributes."""
    tests = []
    for run_config, own in run_configs.items():
        attrs = common | row.settings | own
        attrs["tags"] = row.tags + ([run_config] if run_config else []) + row.settings.get("tags", []) + own.get("tags", [])
        attrs["run_config"] = run_config
        stem, shapes = row.stem + "_" + run_config if run_config else row.stem, attrs.pop("shapes")
        if shapes == None:
            tests.append(struct(stem = stem, attrs = attrs))
        elif type(shapes) != "list" or not shapes:
            refuse(name, "shapes = %r. Give a list of shapes, such as [16, 128, 512]." % (shapes,))
        else:
            tests += [struct(stem = stem + "_" + shape_name(name, shape), attrs = attrs | {"shape": shape}) for shape in shapes]
    return tests

def _known_failures_by_stem(name, stems, known_failures):
    reasons = {}
    for pattern, reason in known_failures.items():
        matched = [stem for stem in stems if matches(pattern, stem) or matches(pattern, name + "_" + stem)]
        if not matched:
            refuse(name, "known_failures has %r, which matches no benchmark. Their names are like %r." % (pattern, stems[0]))
        if not reason:
            refuse(name, "known_failures gives no reason for %r. Say why it fails." % pattern)
        reasons |= {stem: reason for stem in matched}
    return reasons

def iree_benchmark_suite(
        name,
        models = [],
        platforms = [],
        modules = [],
        variants = None,
        run_configs = None,
        compiler = None,
        known_failures = {},
        tags = [],
        testonly = None,
        visibility = None,
        shapes = None,
        **kwargs):
    """Declares a benchmark for each model, platform, variant, run configuration and shape.

    `<name>` is the test suite, and `<name>_modules` only compiles. Each benchmark is named
    `<name>_<model>_<platform>_<variant>` or `<name>_<module>`, then `_<run configuration>` and `_<shape>` if any are given.
    An empty suite is an error.

    Args:
      name: The suite's name.
      models: iree_model or iree_import targets. To give each model its own iree_benchmark attributes, pass a dict
        such as `{":kws": {"tags": ["int8"]}}`.
      platforms: iree_platform targets. A model becomes an iree_cc_library for a microcontroller, and an iree_module for any other.
      modules: Existing iree_module or iree_cc_library targets, in place of `models`, `platforms`, `variants` and `compiler`. This may be a dict too.
        Use these when several suites share a compile.
      variants: A dict from a variant's name to its iree-compile flags, or to a dict of iree_module's `preset`, `flags`, `compiler`
        and `dispatch_repeats`, such as `{"default": [], "speed": {"preset": "speed"}}`. Defaults to `{"default": []}`.
      run_configs: A dict from a name to iree_benchmark's attributes, such as `{"2t": {"threads": 2}}`. By default there is one configuration, with no attributes.
      compiler: An iree_toolchain.
      known_failures: A dict from a pattern of benchmark names to the reason why they fail, such as `{"kws_riscv32_*": "why"}`. A pattern may leave out `<name>_`, and must match
        something. When all of a module's benchmarks are known failures, its compile may fail too, unless the module comes from `modules`.
      tags: Tags for the suite and each benchmark. A benchmark is also tagged with its platform, variant and run configuration.
      testonly: Whether only tests may depend on the modules.
      visibility: The visibility of the suite, the benchmarks and `<name>_modules`.
      shapes: For models with [dynamic inputs](sources.md#dynamic-shapes), a list of values for iree_benchmark's `shape`, such as `[16, 128, 512]`.
        One module serves them all. A model, module or run configuration may have `shapes` of its own.
      **kwargs: Attributes for every iree_benchmark, such as `peer = True`. Those of a model, module or run configuration override them.
    """
    if modules and (models or platforms or variants or compiler):
        refuse(name, "modules are already compiled, so models, platforms, variants and compiler don't apply. Give one or the other.")
    variants = {"default": []} if variants == None else variants
    run_configs = {None: {}} if run_configs == None else run_configs
    rows = _ready_rows(modules) or _matrix_rows(name, models, platforms, variants, compiler)
    tests = [_tests_of(name, row, run_configs, kwargs | {"shapes": shapes}) for row in rows]
    stems = [test.stem for of_row in tests for test in of_row]
    if not stems:
        # An empty test_suite would mean every test in the package.
        refuse(name, "the suite is empty. Give models and platforms, or modules, and don't leave variants or run_configs empty.")
    if len(depset(stems).to_list()) < len(stems):
        refuse(name, "two benchmarks would have one name. List each model, platform, module and shape once, and name them apart.")
    reasons = _known_failures_by_stem(name, stems, known_failures)

    sound_modules = []
    for row, of_row in zip(rows, tests):
        may_fail = row.attrs and all([test.stem in reasons for test in of_row])
        if row.attrs:
            module_rule = iree_failing_module if may_fail else iree_module_or_library
            module_rule(name = row.module, tags = ["manual"], testonly = testonly, visibility = ["//visibility:private"], **row.attrs)
        if not may_fail:
            sound_modules.append(row.module)
        for test in of_row:
            iree_benchmark(
                name = name + "_" + test.stem,
                module = row.module,
                known_failure = reasons.get(test.stem),
                visibility = visibility,
                **(test.attrs | {"tags": depset(tags + test.attrs["tags"]).to_list()})
            )

    # A test_suite's tags filter its tests. Only `manual` means what it says.
    manual = [tag for tag in tags if tag == "manual"]
    native.test_suite(name = name, tests = [name + "_" + stem for stem in stems], tags = manual, visibility = visibility)
    native.filegroup(name = name + "_modules", srcs = sound_modules, tags = tags, testonly = testonly, visibility = visibility)
