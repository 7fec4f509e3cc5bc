"""cpus.py OUTPUT COMPILER: writes for Starlark which features the compiler takes each CPU to have.

Bazel skips a benchmark while it analyses it, when it can't run the compiler to ask.
"""

import collections
import os
import re
import subprocess
import sys
from pathlib import Path

from iree_bench.bazel import starlark
from iree_bench.tables.architectures import features_of_target
from iree_bench.tables.cpu_features import LINUX_NAMES

_HEADER = '''"""Generated from the pinned compiler by `bazelw run //docs:update`."""

visibility("private")'''


def _target(compiler: str, architecture: str, cpu: str) -> subprocess.CompletedProcess[str]:
    flags = [
        "--iree-hal-target-device=local",
        "--iree-hal-local-target-device-backends=llvm-cpu",
        f"--iree-llvmcpu-target-triple={architecture}-unknown-linux-gnu",
        f"--iree-llvmcpu-target-cpu={cpu}",
        "--compile-to=preprocessing",
    ]
    return subprocess.run([compiler, os.devnull, *flags], capture_output=True, text=True)


def _features_by_cpus(compiler: str, architecture: str) -> dict[str, str]:
    listed = re.search("accepted CPUs: (.*)", _target(compiler, architecture, "unknown").stderr)
    assert listed
    cpus = collections.defaultdict(list)
    for cpu in sorted(listed[1].split(", ")):
        (target := _target(compiler, architecture, cpu)).check_returncode()
        features = features_of_target(target.stdout) & LINUX_NAMES[architecture].keys()
        cpus[" ".join(sorted(features))].append(cpu)
    return {" ".join(names): features for features, names in cpus.items() if features}


def main(output: str, compiler: str) -> None:
    names = {key: dict(sorted(each.items())) for key, each in LINUX_NAMES.items()}
    features = {each: _features_by_cpus(compiler, each) for each in LINUX_NAMES}
    blocks = [
        _HEADER,
        f"# From LLVM's name of a feature to Linux's.\nLINUX_NAMES = {starlark.literal(names)}",
        f"# From CPUs that are alike to their features.\nCPUS = {starlark.literal(features)}",
    ]
    Path(output).write_text("\n\n".join(blocks) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
