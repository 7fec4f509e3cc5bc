"""The suites on which the presets are judged."""

load("//bench_rules:defs.bzl", "iree_benchmark_suite")

# buildifier: disable=bzl-visibility
load("//bench_rules/private:host.bzl", "HOST_ARCHITECTURE")
load("//models:modules.bzl", "module_name", "suite_modules")

visibility("private")

_MODELS = [
    "blazeface",
    "hand_landmarks",
    "kws",
    "minilm_l6_32",
    "minilm_l6_int8",
    "mobilenet_v1",
    "mobilenet_v2_int8",
    "person_detect",
    "resnet18",
    "resnet50",
    "vit_base",
    "whisper_tiny_encoder",
]

_PLATFORMS = {"aarch64": ["arm64", "arm64_i8mm"], "x86_64": ["x86_64", "x86_64_v4"]}

_VARIANTS = {
    # One inference of a default module may take seconds.
    "default": {"flags": ["--benchmark_min_warmup_time=0"], "input_count": 1},
    "speed": {"peer": True},
}

_RUN_CONFIGS = {
    "2t": {"threads": 2},
    "sync": {"driver": "local-sync"},
}

def _entry(model, platform, variant, settings):
    return "//models:" + module_name(model, platform, variant), settings | {"tags": [model, platform, variant]}

def panel(name):
    """Declares `<name>_<platform>` for each stock platform of this machine's architecture, and `<name>` for them all.

    Args:
      name: The suite's name.
    """
    platforms = _PLATFORMS.get(HOST_ARCHITECTURE, _PLATFORMS["x86_64"])
    for platform in platforms:
        iree_benchmark_suite(
            name = name + "_" + platform,
            modules = dict([_entry(model, platform, *variant) for model in _MODELS for variant in _VARIANTS.items()]),
            run_configs = _RUN_CONFIGS,
            tags = ["manual"],
            timeout = "long",
        )
    native.test_suite(name = name, tests = [name + "_" + platform for platform in platforms], tags = ["manual"])

def emulated_panel(name):
    """The modules of the RISC-V suites, and the same models on arm64, with each preset.

    Args:
      name: The suite's name.
    """
    rv64, rv32 = suite_modules(["riscv64"]), suite_modules(["riscv32", "riscv32_zve64x"])
    rows = [(each.entry.name, each.platform, variant) for each in rv64 + rv32 for variant in ["default", "speed"]]
    rows += [(each.entry.name, "arm64", variant) for each in rv64 for variant in ["default", "speed"]]
    rows += [(each.entry.name, each.platform, "size") for each in rv32]
    iree_benchmark_suite(
        name = name,
        input_count = 1,
        modules = dict([_entry(model, platform, variant, {}) for model, platform, variant in rows]),
        tags = ["manual"],
    )
