"""Writes a suite's page of the docs."""

import collections
import textwrap
from collections.abc import Mapping, Sequence

from conformance.known_failures import Entry
from conformance.trial import Case, Outcome

CUDA_HEADING = "\n## On CUDA\n"

_OUTCOMES = {
    "verified": "Verified",
    "weak": "Matches, but so would a module that ignored its inputs",
    "disputed": "Differs from the test's data, and matches the framework itself",
    "refused": "Refused, with the operator's name",
    "failed": "Fails, for a cause that is listed below",
}


def _table(*rows: Sequence[object]) -> str:
    lines = [f"| {' | '.join(map(str, row))} |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])


def _count(outcomes: Mapping[str, Outcome], cases: Sequence[Case], status: str) -> int:
    return sum(outcomes[case.name].status == status for case in cases)


def _share(outcomes: Mapping[str, Outcome], cases: Sequence[Case], status: str) -> str:
    return f"{(number := _count(outcomes, cases, status)):,} ({number / len(cases):.1%})"


def _totals(outcomes: Mapping[str, Outcome], cases: Sequence[Case]) -> str:
    rows = [
        (text, _share(outcomes, cases, status))
        for status, text in _OUTCOMES.items()
        if _count(outcomes, cases, status)
    ]
    return _table((f"Outcome of the {len(cases):,} cases", "Cases"), *rows)


def _causes(known: Sequence[Entry]) -> str:
    rows = [
        (", ".join(f"`{pattern}`" for pattern in entry.cases), entry.status, entry.cause)
        for entry in known
    ]
    return _table(("Cases", "Outcome", "Cause"), *rows)


def cuda_section(
    format_: str, cases: Sequence[Case], known: Sequence[Entry], ours: Mapping[str, Outcome]
) -> str:
    introduction = (
        f"`//benchmarks:{format_}_conformance_cuda` compiles the same cases for sm_80, and checks"
        " them on [the emulator](emulator.md#cuda). The second table has those whose outcome"
        " differs from the CPU's."
    )
    sections = [textwrap.fill(introduction, 120), _totals(ours, cases), _causes(known)]
    return "\n" + "\n\n".join(sections) + "\n"


def page(
    introduction: str,
    cases: Sequence[Case],
    known: Sequence[Entry],
    ours: Mapping[str, Outcome],
    bare: Mapping[str, Outcome],
) -> str:
    by_operator = collections.defaultdict(list)
    for case in cases:
        by_operator[case.operator].append(case)
    operators = [
        (
            operator,
            len(own),
            _count(ours, own, "verified"),
            _count(bare, own, "verified"),
            "yes" if any(ours[case.name].repairs for case in own) else "",
        )
        for operator, own in sorted(by_operator.items())
    ]
    whole = sum(row[1] == row[2] for row in operators)
    summary = (
        f"Bare IREE verifies {_share(bare, cases, 'verified')} of the same cases, and these rules"
        f" verify all of those. Every case verifies for {whole} of the {len(operators)} operators."
    )
    sections = [
        introduction.strip(),
        _totals(ours, cases),
        textwrap.fill(summary, 120),
        "## Cases that don't verify",
        _causes(known),
        "## Operators",
        _table(("Operator", "Cases", "Verified", "With bare IREE", "Repaired"), *operators),
    ]
    return "\n\n".join(sections) + "\n"
