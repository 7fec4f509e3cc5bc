"""The action that installs a lock's wheels, with the same bytes on every machine."""

import argparse
import compileall
import json
import py_compile
import re
import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

# Wheels alone, so that no package's code runs.
_INSTALL = [
    *("-E", "-P", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-deps"),
    *("--only-binary=:all:", "--require-hashes", "--no-compile"),
    # Whatever pip's own settings say, the wheels go to --target alone.
    *("--no-user", "--prefix=", "--root=/"),
]
# What pip says of a wheel that no index has, or has only for another Python.
_NOT_OFFERED = re.compile("No matching distribution|DO NOT MATCH THE HASHES")


def install(settings_file: Path, locks: list[Path], folder: Path) -> None:
    settings = json.loads(settings_file.read_bytes())
    # pip unpacks into a temporary folder, and moving from there is free on the same disk.
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        environment = settings["environment"] | {"TMPDIR": str(Path(scratch).absolute())}
        for lock in locks:
            command = [settings["python"], *_INSTALL, f"--target={folder}", f"--requirement={lock}"]
            pip = subprocess.run(
                command, env=environment, capture_output=True, text=True, check=False
            )
            if not pip.returncode:
                return
            if not _NOT_OFFERED.search(pip.stderr):
                break
    said = "\n".join(line[:300] for line in pip.stderr.splitlines()[-6:])
    sys.exit(
        f"pip can't install {lock.name}. Check the package index that pip is set to use.\n{said}"
    )


def prune(folder: Path, unused: list[str]) -> None:
    # Scripts hold the interpreter's absolute path, and RECORD holds their hashes.
    for record in folder.glob("*.dist-info/RECORD"):
        record.unlink()
    # Some wheels ship their tests by mistake, which would hide any other package of that name.
    for pattern in ["bin", "tests", *unused]:
        for path in list(folder.glob(pattern)):
            shutil.rmtree(path)


def precompile(folder: Path) -> None:
    # Some wheels hold files that aren't meant to compile. Python can do without bytecode.
    warnings.simplefilter("ignore")
    compileall.compile_dir(
        folder,
        ddir=folder.name,
        rx=re.compile("/site-packages/.*/tests?/"),
        quiet=2,
        invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pip", type=Path, help="A file of the repository with pip's settings.")
    parser.add_argument("--lock", type=Path, action="append")
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--unused", action="append", default=[])
    parser.add_argument("--precompile", action="store_true")
    parser.add_argument("--file", type=Path, nargs=2, action="append", default=[])
    arguments = parser.parse_args()

    # The settings aren't a declared input, since the lock alone decides what is installed.
    install(arguments.pip.with_name("settings.json"), arguments.lock, arguments.folder)
    prune(arguments.folder, arguments.unused)
    if arguments.precompile:
        precompile(arguments.folder)
    for path, output in arguments.file:
        output.hardlink_to(arguments.folder / path)


if __name__ == "__main__":
    main()
