"""get_llvm.py [FOLDER]: copies llvm-mca and llvm-objdump into the current folder, without root.

It prints where they came from. If there are none to be had, it prints nothing.
"""

import getpass
import os
import runpy
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

_PROGRAMS = ("llvm-mca", "llvm-objdump")
_PINNED = "llvm-tools=22.1.2"
_snapshot = runpy.run_path(str(Path(__file__).with_name("snapshot_program.py")))


def _succeeds(*command: str | Path, **environment: str) -> bool:
    return bool(shutil.which(command[0])) and not (
        subprocess.call(command, env=os.environ | environment, stdout=sys.stderr)
    )


def _from_conda_forge(scratch: Path) -> Path | None:
    channel = ["--override-channels", "--channel=conda-forge"]
    create = ["create", "--quiet", "--yes", *channel, f"--prefix={scratch}/llvm", _PINNED]
    # conda writes the prefix into libraries. A constant one keeps it out of cache keys.
    own = [f"--root-prefix={scratch}", "--relocate-prefix=/opt/iree-bench-llvm"]
    settings = {"CONDA_PKGS_DIRS": f"{scratch}/packages", "MAMBA_REGISTER_ENVS": "false"}
    if _succeeds("micromamba", *create, *own, **settings) or _succeeds(
        "conda", *create, **settings
    ):
        return scratch / "llvm" / "bin"
    return None


def _from_apt(scratch: Path) -> Path | None:
    """Unpacks the distribution's LLVM, and whatever it needs that this machine lacks."""
    for folder in ("lists", "cache/archives"):
        (scratch / folder / "partial").mkdir(parents=True)
    apt = ["apt-get", f"-oAPT::Sandbox::User={getpass.getuser()}", "-oDebug::NoLocking=true"]
    apt += [f"-oDir::Cache={scratch}/cache", f"-oDir::State::Lists={scratch}/lists"]
    _succeeds(*apt, "update")
    if _succeeds(*apt, "install", "--yes", "--download-only", "--no-install-recommends", "llvm"):
        for package in scratch.glob("cache/archives/*.deb"):
            _succeeds("dpkg-deb", "--extract", package, scratch / "apt")
    return next(scratch.glob("apt/usr/lib/llvm-*/bin"), None)


def _sources(scratch: Path) -> Iterator[tuple[str, Path | None]]:
    yield "pinned", _from_conda_forge(scratch)
    on_path = shutil.which(_PROGRAMS[0])
    yield "PATH", Path(on_path).resolve().parent if on_path else None
    yield "distribution", _from_apt(scratch)


def main(own: str = "") -> None:
    with tempfile.TemporaryDirectory(dir=Path.cwd()) as scratch:
        for origin, folder in [("IREE_BENCH_LLVM", Path(own))] if own else _sources(Path(scratch)):
            if folder and all((folder / name).exists() for name in _PROGRAMS):
                more = [*Path(scratch).glob("apt/usr/lib/*-linux-gnu")]
                for name in _PROGRAMS:
                    program = (folder / name).resolve()
                    _snapshot["snapshot"](program, name, more, is_portable=origin == "pinned")
                print(origin)
                return
    if own:
        sys.exit(f"{own} lacks {' or '.join(_PROGRAMS)}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
