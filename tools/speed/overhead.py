"""What the rules add to the bare commands."""

import dataclasses
import json
import os
import shlex
import statistics
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from iree_bench.compile.statistics import dump_flags
from speed.checkout import Checkout, fresh_checkout, seconds
from speed.figure import Figure

_MODULES = [
    f"//models:{model}_{platform}"
    for model in ("blazeface", "hand_landmarks")
    for platform in ("x86_64", "cuda", "arm64", "riscv64", "riscv32")
]
_WHEELS = [
    f"//tools/locks:{name}"
    for name in ("compile", "iree_compiler", "iree_runtime", "tflite", "zig")
]
_JOBS = 2
_RUNS = 5

Command = list[str]


@dataclasses.dataclass(frozen=True)
class _BareTools:
    """Runs what the actions of a finished build wrap, on the same files."""

    checkout: Checkout
    outputs: Path

    def _actions(self, mnemonic: str) -> list[Command]:
        query = f"mnemonic({mnemonic}, deps(set({' '.join(_MODULES)})))"
        graph = json.loads(self.checkout.bazel("aquery", query, "--output=jsonproto").stdout)
        # Bazel lists an action once for each configuration that shares it.
        return [list(each) for each in sorted({tuple(a["arguments"]) for a in graph["actions"]})]

    def _request(self, action: Command) -> Any:
        root = self.checkout.bazel("info", "execution_root").stdout.strip()
        return json.loads(Path(root, action[-1]).read_bytes())

    def imports(self) -> Iterator[Command]:
        for index, action in enumerate(self._actions("IreeImport")):
            runfiles = Path(self.checkout.bazel("info", "execution_root").stdout.strip())
            runfiles /= f"{action[0]}.runfiles"
            (python,) = runfiles.glob("*iree_bench_python/bin/python3")
            (wheels,) = runfiles.glob("*/tools/locks/tflite/site-packages")
            converter = [str(python), "-m", "tosa_converter_for_tflite.cli", "--bytecode"]
            output = f"-o{self.outputs}/{index}.mlirbc"
            yield [
                "env",
                f"PYTHONPATH={wheels}",
                *converter,
                self._request(action)["source"]["src"],
                output,
            ]

    def libcalls(self) -> Command:
        """RV32's. Platforms also declare objects for libraries, which no module's build makes."""
        (action,) = (x for x in self._actions("IreeZig") if x[-1].endswith(".libcalls.o"))
        return [*action[:-1], f"-femit-bin={self.outputs}/libcalls.o"]

    def compiles(self) -> Iterator[Command]:
        for index, action in enumerate(self._actions("IreeCompile")):
            request = self._request(action)
            linker = [f"--iree-llvmcpu-embedded-linker-path={x}" for x in [request["linker"]] if x]
            command = [request["compiler"], request["mlir"], *linker, *request["flags"]]
            yield [*command, f"-o={self.outputs}/{index}.vmfb"]

    def seconds(self, *stages: Sequence[Command]) -> float:
        root = self.checkout.bazel("info", "execution_root").stdout.strip()
        xargs = ["xargs", f"-P{_JOBS}", "-0", "-n1", "sh", "-c"]

        def run() -> None:
            for stage in stages:
                commands = "\0".join(map(shlex.join, stage)).encode()
                subprocess.check_output(xargs, input=commands, cwd=root, env={"PATH": os.defpath})

        return seconds(run)


def measure(source: Path, scratch: Path) -> Iterator[Figure]:
    with fresh_checkout(source, scratch / "overhead") as checkout:

        def cold_seconds() -> float:
            checkout.bazel("clean")
            checkout.bazel("build", *_WHEELS)  # The bare commands have theirs installed too.
            return checkout.seconds("build", f"--jobs={_JOBS}", *_MODULES)

        checkout.bazel("build", *_MODULES)
        tools = _BareTools(checkout, scratch)
        imports, compiles = list(tools.imports()), list(tools.compiles())
        # The RV32 compiles read the libcalls that Bazel built, so nothing here waits for these.
        building = [tools.libcalls(), *compiles]
        again = [[*command, *dump_flags(scratch / "statistics.json")] for command in compiles]
        # In turns, so that a machine whose speed drifts favours neither.
        runs = [(cold_seconds(), tools.seconds(imports, building)) for _ in range(_RUNS)]
        for_statistics = tools.seconds(again)
    for number, (cold, bare) in enumerate(runs, 1):
        yield Figure(f"Cold build {number}, against the bare commands", cold, bare, goal=1.10)
    cold, bare = map(statistics.median, zip(*runs, strict=True))
    yield Figure("Cold build, against compiling twice for statistics", cold, bare + for_statistics)
