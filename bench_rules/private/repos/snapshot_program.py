"""snapshot_program.py PROGRAM NAME [--portable]: copies a program and its libraries to here.

bin/NAME then runs it with nothing from the machine, so that it can be an action's input.
"""

import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

_SYSTEM_LOADERS = {"aarch64": "/lib/ld-linux-aarch64.so.1", "x86_64": "/lib64/ld-linux-x86-64.so.2"}
_SYSTEM_LOADER = Path(_SYSTEM_LOADERS[platform.machine()])
_LOADER = _SYSTEM_LOADER.name
_LAUNCHER = f"""#!/bin/sh
root=${{0%/*}}/..
exec "$root/lib/{_LOADER}" --library-path "$root/lib" "$root/libexec/${{0##*/}}.real" "$@"
"""


def libraries(program: Path) -> list[Path]:
    """Empty for a static program. An installation's own lib folder comes before the system's."""
    own = program.parents[1] / "lib"
    loader = own / _LOADER if (own / _LOADER).exists() else _SYSTEM_LOADER
    command: list[str | Path] = [loader, "--library-path", own, "--list", program]
    listed = subprocess.run(command, capture_output=True, text=True, check=False)
    if "cannot open shared object" in listed.stderr:
        sys.exit(listed.stderr)
    needed = [Path(path) for path in re.findall(r"^\t\w\S+ => (/.*) \(0x", listed.stdout, re.M)]
    return [loader, *needed] if needed else []


def snapshot(program: Path, name: str, *, is_portable: bool) -> None:
    """A portable program finds its own libraries, and runs on any machine's C library."""
    for folder in ("bin", "lib", "libexec"):
        Path(folder).mkdir(exist_ok=True)
    needed = libraries(program)
    for library in needed:
        if not is_portable or library.is_relative_to(program.parents[1]):
            shutil.copyfile(library, Path("lib", library.name))
    if needed and not is_portable:
        Path("lib", _LOADER).chmod(0o755)
        shutil.copy(program, Path("libexec", f"{name}.real"))
        Path("bin", name).write_text(_LAUNCHER)
    else:
        shutil.copyfile(program, Path("bin", name))
    Path("bin", name).chmod(0o755)


if __name__ == "__main__":
    snapshot(Path(sys.argv[1]).resolve(), sys.argv[2], is_portable="--portable" in sys.argv)
