"""Takes a model through the real stages without Bazel, which is much quicker."""

import math
import shlex
import sys
import tempfile
import types
from pathlib import Path

import msgspec
import numpy as np

from iree_bench.base import arrays, files
from iree_bench.check import judge, manifest
from iree_bench.check.dataset import Dataset
from iree_bench.compile import layers
from iree_bench.compile.compiler import compile_module
from iree_bench.contracts.benchmark import Benchmark, Module, Run
from iree_bench.contracts.model import CheckSettings, Declaration
from iree_bench.contracts.workload import Workload
from iree_bench.harness import generation
from iree_bench.importers import iree_wheel, parameters, reference
from iree_bench.importers.dataset import write_dataset
from iree_bench.run import benchmark
from iree_bench.runtime import batches
from iree_bench.sources.source import open_source

COMPILER = iree_wheel.compiler_tool("iree-compile")
CONFINED = [sys.executable, "-I", str(Path("tests/support/confined.py").absolute())]
CPU = ["--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=llvm-cpu"]
HOST = [*CPU, "--iree-llvmcpu-target-cpu=x86-64-v3"]
QUICK = ["--benchmark_min_time=1x", "--benchmark_min_warmup_time=0"]


class Pipeline:
    def __init__(
        self, model_class, folder, contents, name="model", data=(), repairs=True, **declaration
    ):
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
        self.model = model_class(source, declared, scratch, works_around=repairs)
        self.files = types.SimpleNamespace(
            **{name: self.folder / name for name in ("metadata", "vmfb", "report", "reference")},
            run_module=iree_wheel.runtime_tool("iree-run-module"),
            benchmark_module=iree_wheel.runtime_tool("iree-benchmark-module"),
        )

    def types(self):
        signature = self.model.signature
        return [[str(each.type) for each in side] for side in (signature.inputs, signature.outputs)]

    def imported(self, flags=()):
        self.model.write_mlir(path := self.folder / "imported.mlirbc", flags)
        return path

    def externalized(self):
        """The import, with its weights in an archive."""
        path, archive = self.folder / "imported.mlirbc", self.folder / "model.irpa"
        self.model.write_with_parameters(path, [], archive, COMPILER)
        self.model.archives = {archive: parameters.SCOPE}
        return path

    def compile(self, flags=HOST, mlir=None):
        mlir = mlir or self.imported()
        flags = self.model.metadata().flags_with(flags)
        report = compile_module(COMPILER, mlir, flags, self.files.vmfb)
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
        reference.write_reference(self.model, CheckSettings(**settings), folder, **paths)
        return self

    def with_workload(self, **given):
        """Computes its reference, and returns the settings of a run."""
        declared = self.model.signature
        self.model.take_workload(workload := Workload(**given))
        self.refer()
        self.model.signature = declared
        if not workload.generate:
            return given
        caller = self.folder / "caller.vmfb"
        generation.compile_caller(COMPILER, self.files.vmfb, workload.generate, caller)
        return given | {"caller": caller}

    def with_dataset(self, samples, labels):
        """Returns the settings of a run that measures accuracy."""
        np.savez(saved := self.folder / "dataset.npz", x=samples, y=labels)
        write_dataset(self.model, [saved], saved, folder := self.folder / "dataset")
        if self.files.vmfb.read_bytes().startswith(b"\x7fELF"):
            return {"dataset": folder}
        size, caller = Dataset.read(folder).batch_size, self.folder / "caller.vmfb"
        batches.compile_caller(COMPILER, self.files.vmfb, self.model.signature, size, caller)
        return {"dataset": folder, "batch_caller": caller}

    def first_input(self):
        tensor = manifest.Reference.read(self.files.reference).cases[0].inputs[0]
        return arrays.read_raw(manifest.input_file(self.files.reference, 0, 0), tensor.type)

    def judge(self, change):
        """The check of a module whose outputs are the reference's, after this change to each."""
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        for number, case in enumerate(manifest.Reference.read(self.files.reference).cases):
            for index, tensor in enumerate(case.outputs):
                path = manifest.output_file(self.files.reference, number, index)
                right = arrays.read_raw(path, tensor.type)
                arrays.write_raw(folder / path.name, change(right).astype(right.dtype))
        return judge.judge(self.files.reference, folder)

    def run(self, flags=(), tools=(), **settings):
        """What the rules would describe. `tools` replaces or adds paths."""
        paths = {name: path for name, path in vars(self.files).items() if name != "report"}
        defaults = {"target": "//:x", "driver": "local-sync", "flags": [*QUICK, *flags]}
        defaults["parameters"] = [*self.model.archives]
        return Run(**(paths | defaults | dict(tools) | settings))

    def describe(self, budgets=(), known_failure=None, **settings):
        made = {name: getattr(self.files, name) for name in ("metadata", "vmfb", "report")}
        module = Module("x", "x", "x", "x86_64", COMPILER, [], self.folder / "mlir", **made)
        names = ["target", "model", "platform", "variant", "device", "run_config"]
        return Benchmark(
            **dict.fromkeys(names, "x"),
            flags={},
            module=module,
            run=self.run(**settings),
            budgets=dict(budgets),
            known_failure=known_failure,
        )

    def benchmark(self, deadline=math.inf, **settings):
        if not self.files.vmfb.exists():
            self.compile()
        if not self.files.reference.exists():
            self.refer()
        return benchmark.run_benchmark(self.describe(**settings), self.folder, deadline)

    def peer(self, name, **settings):
        """Its check and few samples, since each starts the framework anew."""
        (folder := self.folder / "peer").mkdir()
        self.model.write_for_peer(folder)
        tools = {"peer_tool": Path("tools/iree_bench/peers", name).absolute(), "peer_model": folder}
        result = self.benchmark(deadline=0, tools=tools, peer=True, **settings)
        assert result.peer, result.warnings
        return result.peer

    def layers(self):
        """The names that a profile would show."""
        self.model.names_layers = True
        mlir = self.imported()
        assert str(self.folder.parent).encode() not in mlir.read_bytes()
        return {name for names in layers.find(COMPILER, mlir, HOST).values() for name in names}

    def verdict(self):
        result = self.benchmark()
        assert result.status == "ok", result.reason
        return result.check.verdict


def saved(path, description):
    path.write_bytes(msgspec.json.encode(description, enc_hook=str))
    return path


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
