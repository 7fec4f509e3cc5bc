"""Joins the repeats of a benchmark."""

from collections.abc import Callable, Iterable

import msgspec

from iree_bench.base.errors import UserError, listing, shorten
from iree_bench.results.measurements import Metric
from iree_bench.results.schema import Peer, Result
from iree_bench.tables.metrics import SAMPLED


def describe_commit(result: Result, length: int = 12) -> str:
    return (result.commit or "no commit")[:length] + (" with changes" if result.dirty else "")


def what_ran(result: Result) -> tuple[object, ...]:
    """All that a measurement depends on, except the machine."""
    module, runtime = result.digests.get("module"), result.digests.get("runtime")
    settings = result.device, result.driver, result.threads, tuple(result.flags.get("run", ()))
    workload = tuple(result.shape), tuple(result.generate.items())
    return workload, module, runtime, result.versions.get("runtime"), result.emulated_cpu, *settings


def set_up(result: Result) -> dict[str, str]:
    return result.machine.set_up if result.machine else {}


def is_same_build(first: Result, second: Result) -> bool:
    is_alike = what_ran(first) == what_ran(second) and set_up(first) == set_up(second)
    return "module" in first.digests and is_alike


def machine_name(result: Result) -> str | None:
    return result.machine.name if result.machine else None


def _severity(result: Result) -> tuple[bool, ...]:
    return result.is_unexpected_failure, result.status == "failed", result.status == "ok"


def _pooled_peer(first: Peer | None, second: Peer | None) -> Peer | None:
    if not (first and second and first.name == second.name):
        return None
    samples = first.latency.samples + second.latency.samples
    return msgspec.structs.replace(first, latency=Metric(first.latency.unit, samples))


def _joined(first: Result, second: Result) -> Result:
    if not first.status == second.status == "ok":
        return max(first, second, key=_severity)
    if what_ran(first) != what_ran(second):
        raise UserError(
            f"{shorten(first.id)!r} is the id of two different benchmarks or builds"
            f" ({listing([first.target, second.target])}).",
            "Set variant or run_config to tell them apart, or give one file as the base.",
        )
    both = [name for name in SAMPLED if name in first.metrics and name in second.metrics]
    if not both or machine_name(first) != machine_name(second):
        return first
    pairing = first.pairing if first.pairing == second.pairing else None
    metrics = first.metrics | {
        name: Metric(
            first.metrics[name].unit, first.metrics[name].samples + second.metrics[name].samples
        )
        for name in both
    }
    warnings = [*dict.fromkeys(first.warnings + second.warnings)]
    peer = _pooled_peer(first.peer, second.peer)
    joined = msgspec.structs.replace(
        first, metrics=metrics, pairing=pairing, warnings=warnings, peer=peer
    )
    joined.add_rates()
    return joined


def _pooled(results: Iterable[Result], key_of: Callable[[Result], str]) -> dict[str, Result]:
    found: dict[str, Result] = {}
    for result in results:
        key = key_of(result)
        found[key] = _joined(found[key], result) if key in found else result
    return found


def by_id(results: Iterable[Result]) -> dict[str, Result]:
    """One result for each benchmark. Among repeats a failure wins, and times are pooled."""
    return _pooled(results, lambda result: result.id)


def by_target(results: Iterable[Result]) -> dict[str, Result]:
    """Like by_id, but keeps apart two targets that share an id."""
    return _pooled(results, lambda result: result.target or result.id)
