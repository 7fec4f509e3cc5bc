"""Made-up results, and the real `bench` to give them to."""

import argparse
import datetime
import random
import subprocess
from pathlib import Path

from iree_bench.results.checks import Check
from iree_bench.results.measurements import Metric
from iree_bench.results.schema import Machine, Peer, Result, write_results

BENCH = Path("tools/iree_bench/cli/cli").absolute()
MACHINE = Machine("A CPU", 4, "Linux", 0.1)
MARKUP = "<img src=x onerror=alert(1)></script><!-- | `a` *b* [c](d) @e &amp; \\| '; DROP --"
_UNITS = {
    "latency": "ns",
    "time_to_first_token": "ns",
    "peak_rss": "bytes",
    "compile_time": "ns",
    "module_size": "bytes",
    "peak_memory": "bytes",
}


def times(level=1e6, noise=0.005, count=10, seed=0):
    chance = random.Random(f"{seed} {level}")
    return [round(level * chance.lognormvariate(0, noise)) for _ in range(count)]


def result(model="kws", module="a", platform="x86_64", metrics=None, **fields):
    metrics = {"latency": times()} if metrics is None else metrics
    defaults = {
        "id": f"{model}/{platform}",
        "status": "ok",
        "check": Check("verified", 0),
        "digests": {"module": module, "source": "weights"},
        "machine": MACHINE if "latency" in metrics else None,
        "target": f"//:{model}",
    }
    measured = {
        name: Metric(
            _UNITS.get(name, "fraction" if name == "accuracy" else "count"),
            value if isinstance(value, list) else [value],
        )
        for name, value in metrics.items()
    }
    return Result(model=model, platform=platform, metrics=measured, **(defaults | fields))


def peer(samples):
    return Peer("LiteRT", Metric("ns", samples), Check("verified", 0))


def without_numbers(status, model="kws", **fields):
    return result(model, metrics={}, status=status, check=None, **({"reason": "Why."} | fields))


def at_commit(number):
    """Fields for a result, of commits that are a day apart."""
    start = datetime.datetime(2026, 1, 1, tzinfo=datetime.UTC)
    return {"commit": f"{number:04}" * 10, "committed_at": start + datetime.timedelta(number)}


def saved(path, *results):
    write_results(path, list(results))
    return path


def call(command, *arguments):
    """A command's module, in this process."""
    parser = argparse.ArgumentParser()
    command.add_arguments(parser)
    return command.main(parser.parse_args(map(str, arguments)), None)


def bench(*arguments, status=0, **options):
    finished = subprocess.run([BENCH, *arguments], capture_output=True, text=True, **options)
    assert finished.returncode == status, finished.stdout + finished.stderr
    return finished
