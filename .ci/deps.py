"""Checks that each Python target depends on exactly the libraries that its sources import.

It reads `bazel query --output=streamed_jsonproto` on stdin. Wheels aren't checked.
"""

import ast
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_IMPORT_ROOTS = ["tools", "models", "benchmarks", "."]
# The first two only set the import path.
_UNCHECKED = ("//tests/support:root", "//tools/iree_bench:iree_bench", "//tools/locks:")


class Target(NamedTuple):
    label: str
    is_library: bool
    sources: list[Path]
    deps: set[str]
    may_have_more: bool  # One macro gives the same deps to many targets.


def _parse(line: str) -> Target:
    rule = json.loads(line)["rule"]
    values = {each["name"]: each for each in rule["attribute"]}
    sources = values["srcs"].get("stringListValue", [])
    if "main" in values:
        sources.append(values["main"]["stringValue"])
    deps = values["deps"].get("stringListValue", [])
    return Target(
        rule["name"],
        rule["ruleClass"] == "python_library",
        [Path(label.removeprefix("//").replace(":", "/")) for label in sources],
        {label for label in deps if label.startswith("//") and not label.startswith(_UNCHECKED)},
        "shared_deps" in values["tags"].get("stringListValue", []),
    )


def _imported_files(source: Path) -> Iterator[Path]:
    for node in ast.walk(ast.parse(source.read_text())):
        if isinstance(node, ast.Import):
            modules = [each.name for each in node.names]
        elif isinstance(node, ast.ImportFrom):
            modules = [f"{node.module}", *(f"{node.module}.{each.name}" for each in node.names)]
        else:
            continue
        files = (
            Path(root, each.replace(".", "/") + ".py") for each in modules for root in _IMPORT_ROOTS
        )
        yield from filter(Path.exists, files)


def _needed(target: Target, owners: dict[Path, str]) -> set[str]:
    needed = set()
    for source in target.sources:
        if owners.get(source, target.label) != target.label:  # A program that a library holds.
            needed.add(owners[source])
        else:
            files = set(_imported_files(source)) - set(target.sources)
            needed |= {owners.get(file, f"a library of {file}") for file in files}
    return needed


def main() -> int:
    targets = [_parse(line) for line in sys.stdin]
    owners = {file: each.label for each in targets if each.is_library for file in each.sources}
    wrong = {}
    for each in targets:
        needed = _needed(each, owners)
        if not (needed <= each.deps if each.may_have_more else needed == each.deps):
            wrong[each.label] = needed
    for label, needed in wrong.items():
        print(f"{label} should have these deps of ours: {' '.join(sorted(needed))}")
    print(f"{len(targets) - len(wrong)} of {len(targets)} Python targets have true deps.")
    return int(bool(wrong) or not targets)


if __name__ == "__main__":
    sys.exit(main())
