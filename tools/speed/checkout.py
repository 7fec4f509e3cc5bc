"""A fresh copy of this repository, with an empty output base."""

import contextlib
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from iree_bench.base.errors import UserError
from iree_bench.bazel.client import bazel_environment
from speed.copying import copy_checkout


def seconds(work: Callable[[], object]) -> float:
    start = time.monotonic()
    work()
    return time.monotonic() - start


class Checkout:
    def __init__(self, root: Path) -> None:
        self.root = root

    def bazel(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        # The user's own bazelrc may name a cache.
        startup = ["--nohome_rc", f"--output_base={self.root}.out"]
        finished = subprocess.run(
            [self.root / "bazelw", *startup, *arguments],
            cwd=self.root,
            env=bazel_environment(),
            capture_output=True,
            text=True,
            check=False,
        )
        if finished.returncode:
            raise UserError(f"bazel {arguments[0]} failed:\n{finished.stderr[-2000:]}", "Fix it.")
        return finished

    def seconds(self, *arguments: str) -> float:
        return seconds(lambda: self.bazel(*arguments))


@contextlib.contextmanager
def fresh_checkout(source: Path, root: Path) -> Iterator[Checkout]:
    copy_checkout(source, root)
    checkout = Checkout(root)
    try:
        yield checkout
    finally:
        checkout.bazel("clean", "--expunge")
        shutil.rmtree(root)
