"""Runs the zig wheel's compiler, with caches that last for one action. {lib} is its own library."""

import importlib.util
import os
import subprocess
import sys
import tempfile
from pathlib import Path


def main(arguments: list[str]) -> int:
    package = importlib.util.find_spec("ziglang")
    if package is None or package.origin is None:
        raise ModuleNotFoundError("ziglang")
    folder = Path(package.origin).parent
    command = [str(folder / "zig"), *(word.replace("{lib}", f"{folder}/lib") for word in arguments)]
    with tempfile.TemporaryDirectory() as cache:
        caches = {"ZIG_GLOBAL_CACHE_DIR": cache, "ZIG_LOCAL_CACHE_DIR": cache}
        return subprocess.call(command, env=os.environ | caches)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
