"""What a warm remote cache saves a fresh checkout."""

import statistics
from collections.abc import Iterator
from pathlib import Path

from cache.local_cache import LocalCache
from iree_bench.base.errors import UserError
from speed.checkout import fresh_checkout
from speed.figure import Figure

_TARGET = "//models:all_riscv"
_NO_OP_ROUNDS = 5


def measure(source: Path, scratch: Path) -> Iterator[Figure]:
    with LocalCache(scratch / "cache") as cache:
        # It writes each time, so that an action that missed shows in the server's log.
        build = [_TARGET, "--config=remote-cache-write", f"--remote_cache={cache.url}"]
        with fresh_checkout(source, scratch / "first") as first:
            first.bazel("build", "--nobuild", _TARGET)
            first.bazel("shutdown")
            cold = first.build_seconds(*build)
        filling = len(cache.requests())

        with fresh_checkout(source, scratch / "second") as second:
            empty = second.build_seconds(*build)
            second.bazel("clean")
            second.bazel("shutdown")
            fetched = second.build_seconds(*build)
            no_op = statistics.median(second.build_seconds(*build) for _ in range(_NO_OP_ROUNDS))
        if any(method == "PUT" for method, _, _ in cache.requests()[filling:]):
            raise UserError("The second checkout missed the cache.", "See docs/caching.md.")

    yield Figure("Warm cache and fetched repositories, against cold", fetched, cold, goal=0.05)
    yield Figure("Warm cache and an empty output base, against cold", empty, cold, goal=0.15)
    yield Figure("No-op build", no_op, goal=1.5)
