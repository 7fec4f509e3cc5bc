"""Which of the catalog's modules each suite has."""

load(":catalog.bzl", "CATALOG")

visibility(["//benchmarks/...", "//tests/..."])

PLATFORMS = ["x86_64", "arm64", "riscv64", "riscv32", "riscv32_zve64x", "cuda"]

# A suite's variants. Any other has the default one alone.
VARIANTS = {
    "x86_64": {
        "tiled": ["--iree-opt-data-tiling=true", "--iree-llvmcpu-enable-ukernels=none"],
        "ukernels": ["--iree-opt-data-tiling=true", "--iree-llvmcpu-enable-ukernels=all"],
        "untiled": ["--iree-opt-data-tiling=false"],
    },
}

def module_name(model, platform, variant = "default"):
    return "_".join([model, platform] + ([] if variant == "default" else [variant]))

def suite_modules(platforms):
    """The modules that the suites run on these platforms."""
    return [
        struct(
            entry = entry,
            label = "//models:" + module_name(entry.name, platform, variant),
            platform = platform,
            slow = platform in entry.slow_on,
            variant = variant,
        )
        for entry in CATALOG
        for platform in platforms
        if platform in entry.platforms
        for variant in VARIANTS.get(platform, ["default"])
    ]
