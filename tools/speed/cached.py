"""What a warm remote cache saves a fresh checkout."""

import statistics
from collections.abc import Iterator
from pathlib import Path

from cache.local_cache import LocalCache
from iree_bench.base.errors import UserError
from speed.checkout import fresh_checkout
from speed.figure import Figure

_MODULES, _SUITE = "//models:all_riscv", "//benchmarks:riscv"
_NO_OP_ROUNDS = 5


def measure(source: Path, scratch: Path) -> Iterator[Figure]:
    with LocalCache(scratch / "cache") as cache:
        # It writes each time, so that an action that missed shows in the server's log.
        flags = ["--config=remote-cache-write", f"--remote_cache={cache.url}"]
        with fresh_checkout(source, scratch / "first") as first:
            cold = first.seconds("build", _MODULES, *flags)
            cold_suite = cold + first.seconds("test", _SUITE, *flags)
        filling = len(cache.requests())

        with fresh_checkout(source, scratch / "second") as second:
            warm = second.seconds("build", _MODULES, *flags)
            no_op = [second.seconds("build", _MODULES, *flags) for _ in range(_NO_OP_ROUNDS)]
        with fresh_checkout(source, scratch / "third") as third:
            warm_suite = third.seconds("test", _SUITE, *flags)
        if any(method == "PUT" for method, _, _ in cache.requests()[filling:]):
            raise UserError("A later checkout missed the cache.", "See docs/caching.md.")

    yield Figure("The modules from a warm cache, against cold", warm, cold, goal=0.07)
    yield Figure("No-op build", statistics.median(no_op), goal=1.5)
    yield Figure("The suite, cold", cold_suite, goal=25 * 60)
    yield Figure("The suite from a warm cache, against cold", warm_suite, cold_suite, goal=0.03)
