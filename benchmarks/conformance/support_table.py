"""Writes a suite's page of the docs."""

import collections
import textwrap
from collections.abc import Mapping, Sequence

from conformance.known_failures import Entry
from conformance.trial import Case, Outcome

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


def page(
    introduction: str,
    cases: Sequence[Case],
    known: Sequence[Entry],
    ours: Mapping[str, Outcome],
    bare: Mapping[str, Outcome],
) -> str:
    def count(outcomes: Mapping[str, Outcome], among: Sequence[Case], status: str) -> int:
        return sum(outcomes[case.name].status == status for case in among)

    def share(outcomes: Mapping[str, Outcome], status: str) -> str:
        return f"{(number := count(outcomes, cases, status)):,} ({number / len(cases):.1%})"

    totals = [(text, share(ours, status)) for status, text in _OUTCOMES.items()]
    by_operator = collections.defaultdict(list)
    for case in cases:
        by_operator[case.operator].append(case)
    operators = [
        (
            operator,
            len(own),
            count(ours, own, "verified"),
            count(bare, own, "verified"),
            "yes" if any(ours[case.name].repairs for case in own) else "",
        )
        for operator, own in sorted(by_operator.items())
    ]
    causes = [
        (", ".join(f"`{pattern}`" for pattern in entry.cases), entry.status, entry.cause)
        for entry in known
    ]
    whole = sum(row[1] == row[2] for row in operators)
    summary = (
        f"Bare IREE verifies {share(bare, 'verified')} of the same cases, and these rules verify"
        f" all of those. Every case verifies for {whole} of the {len(operators)} operators."
    )
    sections = [
        introduction.strip(),
        _table(
            (f"Outcome of the {len(cases):,} cases", "Cases"),
            *[x for x in totals if x[1][0] != "0"],
        ),
        textwrap.fill(summary, 120),
        "## Cases that don't verify",
        _table(("Cases", "Outcome", "Cause"), *causes),
        "## Operators",
        _table(("Operator", "Cases", "Verified", "With bare IREE", "Repaired"), *operators),
    ]
    return "\n\n".join(sections) + "\n"
