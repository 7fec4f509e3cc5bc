"""Takes a model through the real stages without Bazel, which is much quicker."""

import math
import shlex
import sys
import tempfile
import types
from pathlib import Path

import msgspec
import numpy as np

from iree_bench.base import arrays
from iree_bench.check import judge, manifest
from iree_bench.compile import layers
from iree_bench.contracts import importing
from iree_bench.contracts.benchmark import Benchmark, Module
from iree_bench.contracts.building import Library
from iree_bench.contracts.hardware import HardwareSettings
from iree_bench.contracts.model import Declaration
from iree_bench.contracts.running import BuiltModule, OnHardware, PeerProgram, Run
from iree_bench.contracts.workload import Inference
from iree_bench.mlir import iree_wheel
from iree_bench.run import benchmark
from iree_bench.stages import framework, pipeline
from iree_bench.tables.formats import FORMATS

COMPILER = iree_wheel.compiler_tool("iree-compile")
CONFINED = [sys.executable, "-I", str(Path("tests/support/confined.py").absolute())]
CPU = ["--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=llvm-cpu"]
HOST = [*CPU, "--iree-llvmcpu-target-cpu=x86-64-v3"]
QUICK = ["--benchmark_min_time=1x", "--benchmark_min_warmup_time=0"]


def format_of(model_class):
    name = f"{model_class.__module__}:{model_class.__name__}"
    return next(row.name for row in FORMATS.values() if name == f"iree_bench.formats.{row.model}")


def _fields(kind, settings):
    """Takes those of this kind out of the settings."""
    return {name: settings.pop(name) for name in kind.__struct_fields__ if name in settings}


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
        self._source = importing.Source(
            src, format_of(model_class), Declaration(**declaration), [*data]
        )
        self.model = framework.read(self._source, scratch, repairs=repairs)
        self.files = types.SimpleNamespace(
            metadata=self.folder / "metadata.json",
            reference=self.folder / "reference",
            report=self.folder / "report.json",
            vmfb=self.folder / "model.vmfb",
            run_module=iree_wheel.runtime_tool("iree-run-module"),
            benchmark_module=iree_wheel.runtime_tool("iree-benchmark-module"),
        )

    def ask(self, kind, **fields):
        """The model is read only once, since that is slow for some formats."""
        framework.answer_with(kind(source=self._source, **fields), self.model)

    def types(self):
        signature = self.model.signature
        return [[str(each.type) for each in side] for side in (signature.inputs, signature.outputs)]

    def imported(self, flags=(), **fields):
        self.ask(
            importing.Import,
            mlir=(path := self.folder / "imported.mlirbc"),
            flags=[*flags],
            **fields,
        )
        return path

    def externalized(self):
        """The import, with its weights in an archive."""
        return self.imported(archive=self.folder / "model.irpa", compiler=COMPILER)

    def build_with(self, recipe, mlir=None):
        mlir = mlir or self.imported()
        self.ask(importing.Import, metadata=self.files.metadata)
        self.compiled = recipe.build(mlir, self.files.metadata, self.folder)
        return self

    def compile(self, flags=HOST, mlir=None):
        return self.build_with(pipeline.Recipe(COMPILER, flags), mlir)

    def refer(self, given=(), expected=(), workload=None, **check):
        """`given` and `expected` are lists of cases, each a list of arrays."""
        paths = {}
        for kind, cases in {"input_data": given, "expected_outputs": expected}.items():
            paths[kind] = [self.folder / f"{kind}{i}.npz" for i in range(len(cases))]
            for path, case in zip(paths[kind], cases, strict=True):
                np.savez(path, *case)
        fields = {"inputs": importing.Inputs(check, **paths), "workload": workload or Inference()}
        self.ask(importing.Reference, output=self.files.reference, **fields)
        return self

    def with_workload(self, work):
        """Computes its reference, and returns the settings of a run."""
        self.refer(workload=work)
        return {"work": work}

    def with_dataset(self, samples, labels):
        """Returns the settings of a run that measures accuracy."""
        np.savez(saved := self.folder / "dataset.npz", x=samples, y=labels)
        self.ask(importing.Dataset, output=self.folder / "dataset", samples=[saved], labels=saved)
        return {"work": Inference(self.folder / "dataset")}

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

    def run(self, flags=(), tools=(), hardware=None, **settings):
        """What the rules would describe. `tools` and `settings` are fields of any of its parts."""
        settings = vars(self.files) | {"flags": [*QUICK, *flags]} | dict(tools) | settings
        built = BuiltModule(parameters=[*self.model.archives], **_fields(BuiltModule, settings))
        place = OnHardware(hardware or HardwareSettings(), **_fields(OnHardware, settings))
        del settings["report"]
        run = Run(built, **({"place": place, "target": "//:x"} | settings))
        if run.work == Inference() and not isinstance(getattr(self, "compiled", None), Library):
            return run
        return pipeline.running(self.compiled, run)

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

    def peer(self, name, sources=(), **settings):
        """Its check and few samples, since each starts the framework anew."""
        self.ask(importing.ForPeer, output=(folder := self.folder / "peer"))
        tool = Path(f"tools/iree_bench/formats/{name}_peer").absolute()
        result = self.benchmark(deadline=0, peer=PeerProgram(tool, folder, [*sources]), **settings)
        assert result.peer, result.warnings
        return result.peer

    def layers(self):
        """The names that a profile would show."""
        mlir = self.imported(names_layers=True)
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
