"""How analysis grows with the number of modules."""

from collections.abc import Iterator
from pathlib import Path

from speed.checkout import Checkout, fresh_checkout
from speed.figure import Figure

_BUILD = """
load("//bench_rules:defs.bzl", "iree_model", "iree_module")

PLATFORMS = ["x86_64", "cuda", "arm64", "riscv64", "riscv32"]
MODELS = ["m%d" % index for index in range({modules} // len(PLATFORMS))]

[iree_model(name = model, src = model + ".tflite") for model in MODELS]

[
    iree_module(name = model + "_" + platform, src = model, platform = "//platforms:" + platform)
    for model in MODELS
    for platform in PLATFORMS
]
"""


def _analyse(checkout: Checkout, modules: int) -> float:
    package = checkout.root / f"modules{modules}"
    package.mkdir(exist_ok=True)
    (package / "BUILD.bazel").write_text(_BUILD.format(modules=modules))
    return checkout.seconds("build", "--nobuild", f"//{package.name}:all")


def _seconds_and_megabytes(checkout: Checkout, modules: int) -> tuple[float, float]:
    checkout.bazel("shutdown")
    # Starting the server and analysing the tools would hide the growth in time.
    _analyse(checkout, 5)
    elapsed = _analyse(checkout, modules)
    heap = checkout.bazel("info", "used-heap-size-after-gc").stdout
    return elapsed, float(heap.strip().removesuffix("MB"))


def measure(source: Path, scratch: Path) -> Iterator[Figure]:
    with fresh_checkout(source, scratch / "scaling") as checkout:
        few, many = (_seconds_and_megabytes(checkout, modules) for modules in (100, 1000))
    yield Figure("Analysing 1,000 modules, against 100", many[0], few[0], goal=12)
    yield Figure("Bazel's heap after that, against 100", many[1], few[1], goal=12, unit="MB")
