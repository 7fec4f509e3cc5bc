"""Declares candidates as targets, and writes the winner as lines to paste."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import msgspec

from iree_bench.bazel import starlark
from iree_bench.contracts.benchmark import Module
from iree_bench.tune.candidates import Candidate

_LOAD = (
    'load("@rules_iree_bench//bench_rules/private:candidate.bzl", "candidate", "candidate_import")'
)
# The test is only for the check. The samples that count are taken afterwards, in turns.
_BRIEFLY = ["--benchmark_min_time=1x", "--benchmark_min_warmup_time=0"]


class Subject(NamedTuple):
    """What is tuned."""

    module: Module
    benchmark: dict[str, Any]  # iree_benchmark's attributes.
    budgets: Mapping[str, float] = {}


def _digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:12]


def name_of(module: Module, candidate: Candidate) -> str:
    """It is the same in every search, so that a later search finds the candidate's outputs."""
    return "candidate_" + _digest(
        module.label, candidate.flags, candidate.rewrites, candidate.preset
    )


def _declarations(subject: Subject, candidate: Candidate, cpu_limit: int) -> Iterator[str]:
    module, benchmark = subject.module, subject.benchmark
    attributes = module.attributes | {"cpu_limit": cpu_limit, "flags": candidate.flags}
    attributes["preset"] = candidate.preset
    if [*candidate.rewrites] != module.rewrites:
        imported = {"model": module.model, **module.import_attributes}
        imported["rewrites"] = [*candidate.rewrites]
        attributes["src"] = f"import_{_digest(imported)}"
        yield starlark.call("candidate_import", {"name": attributes["src"], **imported})
    briefly = [] if module.is_library else _BRIEFLY
    arguments = {
        "name": name_of(module, candidate),
        "module": attributes if candidate.choices else module.label,
        "benchmark": benchmark | {"flags": benchmark.get("flags", []) + briefly},
        **({"is_library": True} if module.is_library else {}),
    }
    yield starlark.call("candidate", arguments)


def text(subject: Subject, candidates: Iterable[Candidate], cpu_limit: int) -> str:
    calls = (call for each in candidates for call in _declarations(subject, each, cpu_limit))
    return "\n".join([_LOAD, *dict.fromkeys(calls), ""])


def to_paste(module: Module, winner: Candidate, compiler: str) -> str:
    lines = [f"# Found by `bench tune` with IREE {compiler.split()[0]}."]
    attributes = [f"flags = {starlark.literal(winner.flags, expand_lists=True)},"]
    if winner.preset != module.attributes.get("preset"):
        attributes.append(f"preset = {starlark.literal(winner.preset)},")
    if [*winner.rewrites] != module.rewrites:
        name, typed = module.label.rpartition(":")[2] + "_import", module.model.lstrip("@")
        model = typed if typed.startswith("//") else module.model
        arguments = {**module.import_attributes, "model": model, "rewrites": winner.rewrites}
        lines += [starlark.call("iree_import", {"name": name, **arguments}, expand_lists=True), ""]
        attributes.insert(0, f"src = {starlark.literal(':' + name)},")
    rule = "iree_cc_library" if module.is_library else "iree_module"
    return "\n".join([*lines, f"# In the {rule} {module.target}:", *attributes])
