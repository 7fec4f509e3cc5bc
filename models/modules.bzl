"""Which of the catalog's modules each suite has."""

load(":catalog.bzl", "ANDROID", "CATALOG")

visibility(["//benchmarks/...", "//tests/..."])

CPU_PLATFORMS = ["x86_64", "x86_64_v4", "arm64", "arm64_i8mm", "riscv64", "riscv32", "riscv32_zve64x"]

PLATFORMS = CPU_PLATFORMS + ["cuda", "vulkan", "vmvx"] + ANDROID

# A suite's variants, as iree_module's attributes. Any other has the default one alone.
VARIANTS = {
    "android_mali": {
        "default": {},
        "repeated": {"dispatch_repeats": 32},
    },
    "x86_64": {
        "tiled": {"flags": ["--iree-opt-data-tiling=true", "--iree-llvmcpu-enable-ukernels=none"]},
        "ukernels": {"flags": ["--iree-opt-data-tiling=true", "--iree-llvmcpu-enable-ukernels=all"]},
        "untiled": {"flags": ["--iree-opt-data-tiling=false"]},
    },
}

def module_name(model, platform, variant = "default"):
    return "_".join([model, platform] + ([] if variant == "default" else [variant]))

def suite_modules(platforms):
    """The modules that the suites run on these platforms."""
    return [
        struct(
            compile_failure = entry.compile_failures.get(variant),
            entry = entry,
            label = "//models:" + module_name(entry.name, platform, variant),
            name = module_name(entry.name, platform, variant),
            platform = platform,
            slow = platform in entry.slow_on,
            variant = variant,
        )
        for entry in CATALOG
        for platform in platforms
        if platform in entry.platforms
        for variant in VARIANTS.get(platform, ["default"])
    ]
