"""bench doctor"""

import argparse
import dataclasses
import platform
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from iree_bench import process
from iree_bench.cli.bazel import RULES, Bazel
from iree_bench.compile.compiler import compiler_version
from iree_bench.devices import facts, gpus
from iree_bench.emulator.qemu import Qemu
from iree_bench.errors import UserError, shorten

HELP = "Report the versions, the devices and the emulator, and whether the cache answers."

_SETUP = f"{RULES}bench_rules/private:setup"
_BRIDGE = f"{RULES}tools/emulator:bridge"
_PROBE = f"{RULES}bench_rules/private:cache_probe"
_PROBE_OPTIONS = [
    "--disk_cache=",
    "--noremote_local_fallback",
    "--remote_download_outputs=all",
    "--remote_retries=0",
    "--remote_timeout=10s",
]
_QEMU_REMEDY = "Run through bazelw with IREE_BENCH_BOOTSTRAP=packages, or see docs/emulator.md."


class _Setup(msgspec.Struct):
    """Paths are from the execution root."""

    compiler: str
    devices: list[str]
    qemu: list[str]
    run_module: str
    runtime_version: str


@dataclasses.dataclass(frozen=True)
class _Finding:
    subject: str
    text: str
    remedy: str = ""  # Only a problem has one.


def add_arguments(_parser: argparse.ArgumentParser) -> None:
    pass


def _versions(setup: _Setup, bazel: Bazel, locate: Callable[[str], Path]) -> Iterator[_Finding]:
    yield _Finding("Bazel", bazel.output("info", "release").removeprefix("release "))
    yield _Finding("Python", platform.python_version())
    yield _Finding("Compiler", compiler_version(locate(setup.compiler)))
    yield _Finding("Runtime", setup.runtime_version)


def _gpus(subject: str, run_module: Path, declared: list[str]) -> _Finding:
    driver = subject.lower()
    flag = f"--{RULES}platforms:devices={driver}"
    try:
        found = ", ".join(gpu.name for gpu in gpus.find(process.run, run_module, driver))
    except UserError:
        if driver not in declared:
            return _Finding(subject, "no GPU")
        remedy = f"Install {gpus.DRIVERS[driver]}, or leave out {flag}."
        return _Finding(subject, "declared, and the runtime finds no GPU", remedy)
    return _Finding(subject, found if driver in declared else f"{found}, which {flag} would use")


def _devices(setup: _Setup, locate: Callable[[str], Path]) -> Iterator[_Finding]:
    host = facts.Facts.parse(process.run(["sh", "-c", facts.PROBE], remedy="").stdout)
    yield _Finding("Host", f"{host.cpu}, {len(host.cores)} cores, load {host.load}")
    for subject in ("CUDA", "Vulkan"):
        yield _gpus(subject, locate(setup.run_module), setup.devices)
    if others := [name for name in setup.devices if name not in gpus.DRIVERS]:
        yield _Finding("Declared", f"{', '.join(others)}, which each benchmark probes as it begins")


def _emulator(programs: list[Path], bridge: Path) -> Iterator[_Finding]:
    if not programs:
        yield _Finding("Emulator", "no QEMU, so emulated benchmarks fail", _QEMU_REMEDY)
    for program in programs:
        qemu = Qemu(program, bridge / program.name.replace("qemu-", "guest_"))
        if qemu.complaint("-plugin", bridge / "count_guest.so"):
            yield _Finding("Emulator", f"{qemu.version()} can't count instructions", _QEMU_REMEDY)
        else:
            yield _Finding("Emulator", qemu.version())


def _probe(bazel: Bazel) -> str | None:
    """Why a server doesn't answer. Bazel does the asking, since it has the credentials."""
    printed = bazel.complaints("build", *bazel.flags, *_PROBE_OPTIONS, _PROBE)
    complaint = re.search(r"^(?:WARNING: Remote Cache|ERROR): (.*)", printed, re.MULTILINE)
    return shorten(complaint[1]) if complaint else None


def _caches(bazel: Bazel) -> Iterator[_Finding]:
    exit_code, analysed = bazel.build([_PROBE], "--nobuild")
    if exit_code:
        raise UserError("Bazel refuses these settings.", "Its error is above.")
    option = analysed.options.get
    if option("disk_cache"):
        yield _Finding("Disk cache", option("disk_cache", ""))
    subject = "Executor" if option("remote_executor") else "Remote cache"
    url = option("remote_executor") or option("remote_cache", "")
    url = re.sub(r"//[^/]*@", "//", url)  # No password.
    if not url:
        yield _Finding(subject, "none")
    elif cause := _probe(bazel):
        remedy = "Check the server, its address and your credentials."
        yield _Finding(subject, f"{url} doesn't answer: {cause}", remedy)
    else:
        only_read = option("remote_upload_local_results") in ("0", "false", "no")
        yield _Finding(subject, f"{url} answers{', and is only read' if only_read else ''}")


def main(_arguments: argparse.Namespace, bazel: Bazel) -> int:
    offline = Bazel([*bazel.flags, "--remote_cache=", "--remote_executor="])
    exit_code, built = offline.build([_SETUP, _BRIDGE, _PROBE])
    if exit_code:
        raise UserError("The tools can't be installed.", "The error is above.")
    outputs = {path.name: path for path in built.files}
    setup = msgspec.json.decode(outputs["setup.json"].read_bytes(), type=_Setup)
    # Bazel looks an action up only if its output is missing.
    outputs["cache_probe.txt"].unlink()
    locate = bazel.locator()
    findings = [
        *_versions(setup, bazel, locate),
        *_devices(setup, locate),
        *_emulator([locate(path) for path in setup.qemu], outputs["host.so"].parent),
        *_caches(bazel),
    ]
    for finding in findings:
        print(f"{finding.subject:<14}{finding.text}")
        if finding.remedy:
            print(f"{'  PROBLEM':<14}{finding.remedy}")
    return int(any(finding.remedy for finding in findings))
