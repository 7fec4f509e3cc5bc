"""Copies the running interpreter, with its standard library, into the current folder.

A copy can be an action's input, and unlike a link it can't see the machine's site-packages.
"""

import compileall
import hashlib
import importlib.util
import os
import py_compile
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

_UNUSED = shutil.ignore_patterns(
    *("__pycache__", "config-3*", "dist-packages", "site-packages", "sitecustomize.py", "*.orig"),
    *("ensurepip", "idlelib", "lib2to3", "pydoc_data", "test", "tkinter", "_tkinter*", "turtle*"),
)


def bundled_libraries(binaries: list[Path]) -> set[Path]:
    """The shared libraries that came with the interpreter, as opposed to the system's."""
    prefix = Path(sys.base_prefix).resolve()
    if prefix == Path("/usr"):
        return set()
    listing = subprocess.run(["ldd", *binaries], capture_output=True, text=True, check=False).stdout
    needed = {Path(os.path.normpath(path)) for path in re.findall(r"=> (/.*) \(0x", listing)}
    return {path for path in needed if path.resolve().is_relative_to(prefix)}


def digest(folder: Path) -> str:
    hasher = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        if path.is_file():
            hasher.update(bytes(path) + hashlib.sha256(path.read_bytes()).digest())
    return hasher.hexdigest()


def main() -> None:
    if importlib.util.find_spec("pip") is None:
        sys.exit(f"{sys.executable} has no pip. Install it (on Debian: python3-pip).")
    executable = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
    original = Path(sysconfig.get_path("stdlib"))
    stdlib = Path(sys.platlibdir, original.name)

    Path("bin").mkdir()
    shutil.copy(executable, "bin/python3")
    shutil.copytree(original, Path("lib", original.name), ignore=_UNUSED)
    if not stdlib.exists():
        stdlib.parent.symlink_to("lib")
    for library in bundled_libraries([executable, *original.glob("lib-dynload/*.so")]):
        shutil.copy(library, "lib")
    # Bytecode without time stamps is the same on every machine.
    compileall.compile_dir(
        "lib", quiet=2, invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH
    )

    Path("pyvenv.cfg").write_text("include-system-site-packages = false\n")
    Path("DIGEST").write_text(digest(Path("lib")))
    # For running pip while fetching. It is never an action's input.
    Path("ORIGINAL").write_text(sys.executable)


if __name__ == "__main__":
    main()
