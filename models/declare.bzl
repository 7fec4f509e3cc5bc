"""Makes targets of the catalog's entries."""

load("//bench_rules:defs.bzl", "iree_import", "iree_model", "iree_module")
load("//models/architectures:rebuilt.bzl", "rebuilt_model")
load(":modules.bzl", "CPU_PLATFORMS", "PLATFORMS", "VARIANTS", "module_name")
load(":pins.bzl", "PINS")
load(":published.bzl", "published_file")
load(":sources.bzl", "checkpoint_name")
load(":tuned.bzl", "TUNED")

visibility("private")

_FILES = "@iree_bench_catalog//:"

_PRESETS = {name: {"preset": name} for name in ["size", "speed"]}

def _rebuilt(name, entry, weights):
    if entry.suffix == ".py":
        native.alias(name = name, actual = "//models/architectures:%s.py" % entry.architecture, tags = ["manual"])
        return
    rebuilt_model(
        name = name,
        recipe = json.encode({
            "architecture": entry.architecture,
            "encoding": entry.encoding,
            "entry_function": entry.attrs.get("entry_function", "main"),
            "input_ranges": entry.attrs.get("input_ranges", {}).items(),
            "inputs": entry.attrs["inputs"],
        }),
        memory_gib = entry.attrs.get("memory_gib"),
        suffix = entry.suffix,
        weights = weights,
        tags = ["manual"],
    )

def _by_source(published, rebuilt):
    return select({":is_published": published, "//conditions:default": rebuilt})

def catalog_model(name, entry):
    """Declares the model, and its two sources: `<name>.published` and `<name>.rebuilt`.

    Args:
      name: The model's name.
      entry: One of CATALOG.
    """
    published, rebuilt = name + ".published", name + ".rebuilt"
    published_file(
        name = published,
        file = _FILES + name if entry.published in PINS else None,
        model = name,
        url = entry.published,
        tags = ["manual"],
    )
    if entry.encoding == "keras":
        # Keras publishes weights, and has the network as code.
        _rebuilt(name + ".assembled", entry, published)
        published = name + ".assembled"
    _rebuilt(rebuilt, entry, entry.checkpoint and _FILES + checkpoint_name(entry.checkpoint))
    iree_model(
        name = name,
        src = _by_source(published, rebuilt),
        labels = _by_source(
            {"source": "published", "weights": "published"},
            {"source": "rebuilt", "weights": entry.checkpoint["repo"] if entry.checkpoint else "seeded"},
        ),
        # A large batch takes hours on one core.
        reference_timeout = 24 * 60 * 60 if entry.large else None,
        tags = ["manual"] if entry.large else [],
        **entry.attrs
    )

def _tuned_module(model, platform, tuned):
    # Platforms that want the same rewrites share them.
    src = "_".join([model] + tuned.rewrites)
    if tuned.rewrites and not native.existing_rule(src):
        iree_import(name = src, rewrites = tuned.rewrites, model = model, tags = ["manual"])
    iree_module(
        name = module_name(model, platform, "tuned"),
        src = src,
        flags = tuned.flags,
        platform = "//platforms:" + platform,
        variant = "tuned",
        tags = ["manual"],
    )

def modules_for_every_platform(name, quick = []):
    """Declares `<name>_<platform>`, and `<name>_<platform>_<variant>` for a suite's variants, for the presets and for `tuned`.

    Args:
      name: The model's name.
      quick: The labels of those that a wildcard should build.
    """
    for platform in PLATFORMS:
        presets = _PRESETS if platform in CPU_PLATFORMS else {}
        for variant, attrs in ({"default": {}} | presets | VARIANTS.get(platform, {})).items():
            module = module_name(name, platform, variant)
            iree_module(
                name = module,
                src = name,
                platform = "//platforms:" + platform,
                variant = variant,
                tags = [] if "//models:" + module in quick else ["manual"],
                **attrs
            )
        if (name, platform) in TUNED:
            _tuned_module(name, platform, TUNED[name, platform])
