"""An emulated benchmark's action."""

import resource
import sys
import tempfile
from pathlib import Path

from absl import app, flags

from iree_bench import errors, files
from iree_bench.emulator import emulation
from iree_bench.emulator.bridged import BridgedRunner
from iree_bench.importers.metadata import Metadata
from iree_bench.run.commands import Invocation
from iree_bench.run.outcome import Outcome
from iree_bench.run.runtime import Runtime

for _name, _help in {
    "target": "The label to name in messages.",
    "vmfb": "The module.",
    "metadata": "The import's JSON file.",
    "reference": "The model's reference directory.",
    "outcome": "The JSON file to write.",
    "run_module": "iree-run-module.",
    "benchmark_module": "iree-benchmark-module.",
    "driver": "local-sync or local-task.",
    "architecture": "As QEMU names it.",
    "qemu": "qemu-user for that architecture.",
    "bridge": "host.so, beside the rest of what tools/emulator builds.",
}.items():
    flags.DEFINE_string(_name, None, _help, required=True)
flags.DEFINE_integer("threads", None, "local-task's workers.")
flags.DEFINE_integer("input_count", None, "The most inputs to check on.")
flags.DEFINE_multi_string("flag", [], "For IREE's runtime.")
flags.DEFINE_string("dispatch_repeats", None, "How often the module repeats each dispatch.")
flags.DEFINE_string("platform_cpu", "", "LLVM's name for the CPU.")
flags.DEFINE_string("platform_sample", None, "A module built with the platform's flags alone.")
flags.DEFINE_string("qemu_cpu", None, "QEMU's -cpu, in place of the platform's.")
flags.DEFINE_bool("own_runtime", False, "Whether the two tools are built for the emulated CPU.")
flags.DEFINE_multi_string("sysroot", [], "Their libraries: a directory, or each file.")
flags.DEFINE_float("stall_timeout", emulation.Device.stall_seconds, "In seconds.")
flags.DEFINE_bool("profile", False, "Print where the CPU time went.")
_FLAGS = flags.FLAGS


def _device() -> emulation.Device:
    return emulation.Device(
        architecture=_FLAGS.architecture,
        qemu=Path(_FLAGS.qemu),
        parts=Path(_FLAGS.bridge).parent,
        platform_cpu=_FLAGS.platform_cpu,
        platform_sample=_FLAGS.platform_sample and Path(_FLAGS.platform_sample),
        qemu_cpu=_FLAGS.qemu_cpu,
        own_runtime=_FLAGS.own_runtime,
        sysroot=[Path(path) for path in _FLAGS.sysroot],
        stall_seconds=_FLAGS.stall_timeout,
    )


def _print_profile(runner: BridgedRunner) -> None:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    total = sum(usage.ru_utime + usage.ru_stime for usage in usages)
    qemu, runtime = runner.cpu_seconds["qemu"], runner.cpu_seconds["runtime"]
    print(
        f"CPU seconds: QEMU {qemu:.2f}, runtime and bridge {runtime:.2f},"
        f" set-up and check {total - qemu - runtime:.2f}."
        f" All but QEMU: {total / qemu - 1:.1%} of QEMU's.",
        file=sys.stderr,
    )


def _emulate(scratch: Path) -> Outcome:
    invocation = Invocation(
        Path(_FLAGS.vmfb),
        Metadata.read(Path(_FLAGS.metadata)).signature.function,
        driver=_FLAGS.driver,
        threads=_FLAGS.threads,
        flags=_FLAGS.flag,
        dispatch_repeats=_FLAGS.dispatch_repeats,
    )
    runner = emulation.make_runner(_device(), invocation, _FLAGS.target, scratch)
    tools = Runtime(Path(_FLAGS.run_module), Path(_FLAGS.benchmark_module))
    outcome = emulation.emulate(
        runner, tools, invocation, Path(_FLAGS.reference), _FLAGS.input_count
    )
    if _FLAGS.profile and isinstance(runner, BridgedRunner):
        _print_profile(runner)
    return outcome


def main(_argv: list[str]) -> None:
    with errors.reported_for(_FLAGS.target), tempfile.TemporaryDirectory() as scratch:
        try:
            outcome = _emulate(Path(scratch))
        except errors.UserError as error:
            # What would happen again is a result. What may not must never be cached.
            if not error.repeatable:
                raise
            outcome = Outcome(error=str(error).replace(f"{scratch}/", ""))
        files.write_json(Path(_FLAGS.outcome), outcome)


if __name__ == "__main__":
    app.run(main)
