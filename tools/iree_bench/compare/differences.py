"""What, besides its numbers, sets one result apart from another."""

import re
import shlex

from iree_bench.results.merging import machine_name, set_up
from iree_bench.results.schema import REWRITES_KEY, Result

ORIGIN_LABELS = ("source", "weights")
_GIT_HASH = re.compile(r"(?<=@ [0-9a-f]{12})[0-9a-f]{28}\b")


def _both_known_and_different(base: str | None, new: str | None) -> bool:
    return bool(base and new and base != new)


def other_weights(base: Result, new: Result) -> str | None:
    """Why no metric can be compared, if none can."""
    before, after = base.labels.get("source"), new.labels.get("source")
    if {before, after} == {"published", "rebuilt"}:
        return f"Other weights: {before} against {after}."
    return None


def other_machine(base: Result, new: Result) -> str | None:
    """Why no time can be compared, if none can."""
    before, after = machine_name(base), machine_name(new)
    if before == after:
        return None
    return f"Another machine: {before or 'unknown'} against {after or 'unknown'}."


def flags_title(stage: str) -> str:
    return "rewrites" if stage == REWRITES_KEY else f"{stage} flags"


def _flag_change(base: list[str], new: list[str]) -> str:
    before, after = set(base), set(new)
    changes = {
        "added": [flag for flag in new if flag not in before],
        "removed": [flag for flag in base if flag not in after],
    }
    listed = [f"{verb} {shlex.join(flags)}" for verb, flags in changes.items() if flags]
    return ", ".join(listed) or "reordered"


def _settings(result: Result) -> dict[str, object]:
    return {
        **{name: _GIT_HASH.sub("", version) for name, version in result.versions.items()},
        **{f"label {name}": result.labels.get(name) for name in ORIGIN_LABELS},
        "preset": result.preset and result.preset.name,
        "driver": result.driver,
        "threads": result.threads,
        "emulated CPU": result.emulated_cpu,
        **set_up(result),
        "check": result.check and result.check.verdict,
    }


def differences(base: Result, new: Result) -> list[str]:
    before, after = _settings(base), _settings(new)
    found = [
        f"{name}: {before.get(name) or 'none'} -> {after.get(name) or 'none'}"
        for name in before | after
        if before.get(name) != after.get(name)
    ]
    if _both_known_and_different(base.digests.get("source"), new.digests.get("source")):
        found.insert(0, "model: its file changed")
    if base.check and new.check and base.check.exact and new.check.exact is False:
        found.append("outputs: no longer exact")
    if before.get("runtime") == after.get("runtime") and _both_known_and_different(
        base.digests.get("runtime"), new.digests.get("runtime")
    ):
        found.append("runtime: rebuilt")
    for stage in ("import", REWRITES_KEY, "compile", "run"):
        flags = base.flags.get(stage, []), new.flags.get(stage, [])
        if flags[0] != flags[1]:
            found.append(f"{flags_title(stage)}: {_flag_change(*flags)}")
    return found
