"""Takes a model through the real stages without Bazel, which is much quicker."""

import dataclasses
import shlex
import sys
import tempfile
from pathlib import Path

import numpy as np

from iree_bench import arrays, files
from iree_bench.check import manifest, reference
from iree_bench.compile.compiler import compile_module
from iree_bench.importers import iree_wheel
from iree_bench.importers.model import Declaration
from iree_bench.run import benchmark
from iree_bench.run.plan import Plan
from iree_bench.sources.source import open_source

COMPILER = iree_wheel.compiler_tool("iree-compile")
CONFINED = [sys.executable, "-I", str(Path("tests/support/confined.py").absolute())]
CPU = ["--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=llvm-cpu"]
HOST = [*CPU, "--iree-llvmcpu-target-cpu=x86-64-v3"]
QUICK = ["--benchmark_min_time=1x", "--benchmark_min_warmup_time=0"]


class Pipeline:
    def __init__(self, model_class, folder, contents, name="model", data=(), **declaration):
        self.folder = Path(tempfile.mkdtemp(dir=folder))
        src, scratch = self.folder / name, self.folder / "scratch"
        if isinstance(contents, Path):
            src = contents
        else:
            src.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        scratch.mkdir()
        declared = Declaration(**declaration)
        source = open_source(
            src, scratch, member=declared.member, data=data, expected=model_class.format
        )
        self.model = model_class(source, declared, scratch)
        self.files = benchmark.Files(
            *(self.folder / name for name in ("plan", "metadata", "vmfb", "report", "reference")),
            iree_wheel.runtime_tool("iree-run-module"),
            iree_wheel.runtime_tool("iree-benchmark-module"),
        )

    def types(self):
        signature = self.model.signature
        return [[str(each.type) for each in side] for side in (signature.inputs, signature.outputs)]

    def imported(self, flags=()):
        self.model.write_mlir(path := self.folder / "imported.mlirbc", flags)
        return path

    def compile(self, flags=HOST):
        report = compile_module(COMPILER, self.imported(), flags, self.files.vmfb)
        report.write(self.files.report)
        files.write_json(self.files.metadata, self.model.metadata())
        return self

    def refer(self, given=(), expected=(), **settings):
        """`given` and `expected` are lists of cases, each a list of arrays."""
        paths = {}
        for kind, cases in {"input_data": given, "expected_outputs": expected}.items():
            paths[kind] = [self.folder / f"{kind}{i}.npz" for i in range(len(cases))]
            for path, case in zip(paths[kind], cases, strict=True):
                np.savez(path, *case)
        folder = self.files.reference
        reference.write_reference(self.model, reference.Settings(**settings), folder, **paths)
        return self

    def first_input(self):
        tensor = manifest.Reference.read(self.files.reference).cases[0].inputs[0]
        return arrays.read_raw(manifest.input_file(self.files.reference, 0, 0), tensor.type)

    def write_plan(self, flags=(), **plan):
        names = dict.fromkeys(
            ["target", "model", "platform", "variant", "device", "run_config"], "x"
        )
        defaults = {
            "driver": "local-sync",
            "runtime_version": "",
            "flags": {"run": [*QUICK, *flags]},
        }
        files.write_json(self.files.plan, Plan(**names, **(defaults | plan)))

    def benchmark(self, flags=(), tools=(), **plan):
        if not self.files.vmfb.exists():
            self.compile()
        if not self.files.reference.exists():
            self.refer()
        self.write_plan(flags, **plan)
        return benchmark.run_benchmark(dataclasses.replace(self.files, **dict(tools)), self.folder)

    def verdict(self):
        result = self.benchmark()
        assert result.status == "ok", result.reason
        return result.check.verdict


def script(folder, body):
    """A stand-in for a tool that misbehaves."""
    path = folder / "faulty-tool"
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def tracy_tools(folder):
    """The wheel's own, kept from announcing themselves to the network."""
    tools = iree_wheel.runtime_tool("iree-run-module").parent.with_name("_runtime_libs_tracy")
    command = shlex.join([*CONFINED, str(tools.absolute() / "iree-benchmark-module")])
    traced = script(Path(tempfile.mkdtemp(dir=folder)), f'exec {command} "$@"')
    return {"tracy_benchmark_module": traced, "tracy_capture": tools / "iree-tracy-capture"}
