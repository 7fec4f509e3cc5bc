"""Declares candidates as targets."""

import hashlib
import json
from collections.abc import Iterable, Iterator

import msgspec

from iree_bench.tune.candidates import Candidate
from iree_bench.tune.subject import Subject

_LOAD = (
    'load("@rules_iree_bench//bench_rules/private:candidate.bzl", "candidate", "candidate_import")'
)
IMPORT_PREFIX = "import_"
# The test is for the check. What counts is timed afterwards, in turns.
_BRIEFLY = ["--benchmark_min_time=1x", "--benchmark_min_warmup_time=0"]


def starlark(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{starlark(k)}: {starlark(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(starlark, value)) + "]"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)


def _call(function: str, **arguments: object) -> str:
    return f"{function}({', '.join(f'{k} = {starlark(v)}' for k, v in arguments.items())})"


def _digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:12]


def name_of(subject: Subject, candidate: Candidate) -> str:
    """The same in every search, so that a later one finds its outputs."""
    return "candidate_" + _digest(subject.label, candidate.flags, candidate.mends)


def _declarations(subject: Subject, candidate: Candidate, cpu_limit: int) -> Iterator[str]:
    module = msgspec.structs.asdict(subject.module)
    module |= {"cpu_limit": cpu_limit, "flags": candidate.flags}
    if [*candidate.mends] != subject.mends:
        imported = {"model": subject.model, "flags": subject.import_flags, "mends": candidate.mends}
        module["src"] = IMPORT_PREFIX + _digest(imported)
        yield _call("candidate_import", name=module["src"], **imported)
    benchmark = msgspec.structs.replace(subject.benchmark, flags=subject.benchmark.flags + _BRIEFLY)
    yield _call(
        "candidate",
        name=name_of(subject, candidate),
        module=module if candidate.choices else subject.label,
        benchmark=msgspec.structs.asdict(benchmark),
    )


def text(subject: Subject, candidates: Iterable[Candidate], cpu_limit: int) -> str:
    lines = (line for each in candidates for line in _declarations(subject, each, cpu_limit))
    return "\n".join([_LOAD, *dict.fromkeys(lines), ""])
