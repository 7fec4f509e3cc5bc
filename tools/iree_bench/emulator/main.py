"""An emulated benchmark's action."""

import resource
import tempfile
from pathlib import Path

from absl import app, flags

from iree_bench.base import errors, files
from iree_bench.contracts import benchmark
from iree_bench.contracts.faults import Fault
from iree_bench.contracts.running import BuiltLibrary, GpuEmulator, Run
from iree_bench.emulator import emulation, gpu_emulation, library
from iree_bench.emulator.bridged import BridgedRunner
from iree_bench.harness.outcome import Outcome

_RUN = flags.DEFINE_string("run", None, "The JSON file that describes the run.", required=True)
_OUTCOME = flags.DEFINE_string("outcome", None, "The JSON file to write.", required=True)
_ROOT = flags.DEFINE_string("execution_root", None, "Where the run's paths start, if not here.")
_VMFB = flags.DEFINE_string("vmfb", None, "A module to use in place of the run's.")
_PROFILE = flags.DEFINE_bool("profile", False, "Print where the CPU time went.")


def _print_profile(runner: BridgedRunner) -> None:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    total = sum(usage.ru_utime + usage.ru_stime for usage in usages)
    qemu, runtime = runner.cpu_seconds["qemu"], runner.cpu_seconds["runtime"]
    errors.say(
        f"CPU seconds: QEMU {qemu:.2f}, runtime and bridge {runtime:.2f},"
        f" set-up and check {total - qemu - runtime:.2f}."
        f" All but QEMU: {total / qemu - 1:.1%} of QEMU's.",
    )


def _emulate(run: Run, scratch: Path) -> Outcome:
    if isinstance(run.built, BuiltLibrary):
        return library.emulate(run, run.built, scratch)
    if isinstance(run.place, GpuEmulator):
        return gpu_emulation.emulate(run, scratch)
    outcome = emulation.emulate(runner := emulation.make_runner(run, scratch), run)
    if _PROFILE.value and isinstance(runner, BridgedRunner):
        _print_profile(runner)
    return outcome


def main(_argv: list[str]) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # QEMU would write one for each fault.
    locate = benchmark.locator(Path(_ROOT.value)) if _ROOT.value else Path
    run = files.read_json(Path(_RUN.value), Run, locate)
    run = run.with_vmfb(Path(_VMFB.value)) if _VMFB.value else run
    with errors.reported_for(run.target), tempfile.TemporaryDirectory() as scratch:
        try:
            outcome = _emulate(run, Path(scratch))
        except errors.UserError as error:
            # A failure that would happen again is a result. Any other must never be cached.
            outcome = Outcome(fault=Fault.of(error))
        written = files.format_json(outcome).replace(f"{scratch}/".encode(), b"")
        files.write(Path(_OUTCOME.value), written)


if __name__ == "__main__":
    app.run(main)
