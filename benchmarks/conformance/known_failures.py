"""Judges a suite's outcomes against its list of the cases that don't verify."""

import fnmatch
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec

from conformance.trial import Outcome, Status


class Entry(msgspec.Struct, frozen=True):
    status: Status
    cause: str
    cases: list[str]  # Patterns for their names.

    def covers(self, case: str) -> bool:
        return any(fnmatch.fnmatchcase(case, pattern) for pattern in self.cases)


class Lists(msgspec.Struct, frozen=True):
    known: list[Entry]
    on_cuda: list[Entry] = []  # Where CUDA differs from the CPU.


def read(path: Path) -> Lists:
    return msgspec.toml.decode(path.read_bytes(), type=Lists)


def surprises(
    known: list[Entry], ours: Mapping[str, Outcome], bare: Mapping[str, Outcome]
) -> Iterator[str]:
    for case, outcome in ours.items():
        listed = next((entry.status for entry in known if entry.covers(case)), "verified")
        if outcome.status == "verified" and listed != "verified":
            yield f"{case} verifies, but is listed as {listed}. Remove it from the list."
        elif outcome.status != listed:
            yield f"{case} should be {listed}, but is {outcome.status}. {outcome.detail}"
        if case in bare and bare[case].status == "verified" and outcome.status != "verified":
            yield f"{case} verifies with bare IREE, but not with these rules."
