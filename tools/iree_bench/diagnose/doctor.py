"""Examines the versions, the devices, the emulator and the caches."""

import platform
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from iree_bench.base import files, process
from iree_bench.base.errors import UserError, listing, shorten
from iree_bench.bazel.client import RULES, Bazel
from iree_bench.compile.compiler import compiler_version
from iree_bench.contracts.benchmark import locator
from iree_bench.devices import facts, features, gpus
from iree_bench.emulator.qemu import Qemu
from iree_bench.tables.architectures import features_of_target
from iree_bench.tables.backends import BY_GPU_DRIVER

_SETUP = f"{RULES}bench_rules/private:setup"
_EMULATOR_SETUP = f"{RULES}bench_rules/private:emulator_setup"
_BRIDGE = f"{RULES}tools/emulator:bridge"
_PROBE = f"{RULES}bench_rules/private:cache_probe"
_PROBE_OPTIONS = [
    "--disk_cache=",
    "--noremote_local_fallback",
    "--remote_download_outputs=all",
    "--remote_retries=0",
    "--remote_timeout=10s",
]
_QEMU_REMEDY = "See docs/emulator.md for how to get another QEMU."


class _Setup(msgspec.Struct):
    compiler: Path
    devices: list[str]
    platforms: dict[
        str, Path
    ]  # The stock ones for this machine's kind of CPU, with their features.
    run_module: Path
    runtime_version: str


class _EmulatorSetup(msgspec.Struct):
    origin: str
    programs: dict[str, Path]


class Finding(NamedTuple):
    subject: str
    text: str
    remedy: str = ""  # Only a problem has one.


def _versions(setup: _Setup, bazel: Bazel) -> Iterator[Finding]:
    yield Finding("Bazel", bazel.output("info", "release").removeprefix("release "))
    yield Finding("Python", platform.python_version())
    yield Finding("Compiler", compiler_version(setup.compiler))
    yield Finding("Runtime", setup.runtime_version)


def _gpus(driver: str, run_module: Path, declared: list[str]) -> Finding:
    subject, software = BY_GPU_DRIVER[driver].label, BY_GPU_DRIVER[driver].gpu_software
    flag = f"--{RULES}platforms:devices={driver}"
    try:
        found = ", ".join(gpu.name for gpu in gpus.find(process.run, run_module, driver))
    except UserError:
        if driver not in declared:
            return Finding(subject, "no GPU")
        remedy = f"Install {software}, or leave out {flag}."
        return Finding(subject, "declared, and the runtime finds no GPU", remedy)
    return Finding(subject, found if driver in declared else f"{found}, which {flag} would use")


def _best_platform(setup: _Setup, host: facts.Facts) -> str:
    used = {name: features_of_target(file.read_text()) for name, file in setup.platforms.items()}
    fitting = [name for name in used if not features.missing(used[name], host)]
    if not (best := max(fitting, key=lambda name: len(used[name]), default=None)):
        return "no stock platform fits this CPU, so declare an iree_platform for it"
    wider = features.wider(used[best], host)
    unused = f", although it doesn't use {listing(wider)}" if wider else ""
    return f"{RULES}platforms:{best} fits this CPU best{unused}"


def _devices(setup: _Setup) -> Iterator[Finding]:
    host = facts.Facts.parse(process.run(["sh", "-c", facts.PROBE], remedy="").stdout)
    yield Finding("Host", f"{host.cpu}, {len(host.cores)} cores, load {host.load}")
    yield Finding("Platform", _best_platform(setup, host))
    for driver in BY_GPU_DRIVER:
        yield _gpus(driver, setup.run_module, setup.devices)
    if others := [name for name in setup.devices if name not in BY_GPU_DRIVER]:
        yield Finding("Declared", f"{', '.join(others)}, which each benchmark probes as it begins")


def _emulator(bazel: Bazel) -> Iterator[Finding]:
    exit_code, built = bazel.build([_EMULATOR_SETUP, _BRIDGE])
    if exit_code:
        yield Finding("Emulator", "no QEMU, so emulated benchmarks fail", "The error is above.")
        return
    outputs, locate = {path.name: path for path in built.files}, locator(bazel.execution_root())
    setup = files.read_json(outputs["emulator_setup.json"], _EmulatorSetup, locate)
    yield Finding("QEMU origin", setup.origin, "" if setup.programs else _QEMU_REMEDY)
    for architecture, program in setup.programs.items():
        if not (guest := outputs.get(f"guest_{architecture}")):
            continue  # It runs only libraries, so there is nothing yet to try it on.
        qemu = Qemu(program, guest)
        if complaint := qemu.complaint():
            yield Finding("Emulator", shorten(complaint), _QEMU_REMEDY)
        else:
            yield Finding("Emulator", qemu.version())


def _probe(bazel: Bazel) -> str | None:
    """Why a server doesn't answer. Bazel does the asking, since it has the credentials."""
    printed = bazel.complaints("build", *bazel.flags, *_PROBE_OPTIONS, _PROBE)
    complaint = re.search(r"^(?:WARNING: Remote Cache|ERROR): (.*)", printed, re.MULTILINE)
    return shorten(complaint[1]) if complaint else None


def _caches(bazel: Bazel) -> Iterator[Finding]:
    exit_code, analysed = bazel.build([_PROBE], "--nobuild")
    if exit_code:
        raise UserError("Bazel refuses these settings.", "Its error is above.")
    option = analysed.options.get
    if option("disk_cache"):
        yield Finding("Disk cache", option("disk_cache", ""))
    subject = "Executor" if option("remote_executor") else "Remote cache"
    url = option("remote_executor") or option("remote_cache", "")
    url = re.sub(r"//[^/]*@", "//", url)  # No password.
    if not url:
        yield Finding(subject, "none")
    elif cause := _probe(bazel):
        remedy = "Check the server, its address and your credentials."
        yield Finding(subject, f"{url} doesn't answer: {cause}", remedy)
    else:
        only_read = option("remote_upload_local_results") in ("0", "false", "no")
        yield Finding(subject, f"{url} answers{', and is only read' if only_read else ''}")


def examine(bazel: Bazel) -> list[Finding]:
    offline = Bazel([*bazel.flags, "--remote_cache=", "--remote_executor="])
    exit_code, built = offline.build([_SETUP, _PROBE])
    if exit_code:
        raise UserError("The tools can't be installed.", "The error is above.")
    outputs = {path.name: path for path in built.files}
    setup = files.read_json(outputs["setup.json"], _Setup, locator(bazel.execution_root()))
    # Bazel looks an action up only if its output is missing.
    outputs["cache_probe.txt"].unlink()
    return [
        *_versions(setup, bazel),
        *_devices(setup),
        *_emulator(offline),
        *_caches(bazel),
    ]
