"""Words a winner as lines of a BUILD file."""

import textwrap
from collections.abc import Sequence

from iree_bench.tune.build_file import starlark
from iree_bench.tune.candidates import Candidate
from iree_bench.tune.subject import Subject


def _attribute(name: str, words: Sequence[str]) -> str:
    lines = "".join(f"    {starlark(word)},\n" for word in words)
    return f"{name} = [\n{lines}]," if words else f"{name} = [],"


def _typed(label: str) -> str:
    return label.lstrip("@") if label.lstrip("@").startswith("//") else label


def to_paste(subject: Subject, winner: Candidate, compiler: str) -> str:
    lines = [f"# Found by `bench tune` with IREE {compiler.split()[0]}."]
    module = [_attribute("flags", winner.flags)]
    if [*winner.mends] != subject.mends:
        name = subject.label.rpartition(":")[2] + "_import"
        attributes = [
            f"name = {starlark(name)},",
            *([_attribute("flags", subject.import_flags)] if subject.import_flags else []),
            _attribute("mends", winner.mends),
            f"model = {starlark(_typed(subject.model))},",
        ]
        lines += ["iree_import(", textwrap.indent("\n".join(attributes), "    "), ")", ""]
        module.insert(0, f"src = {starlark(':' + name)},")
    return "\n".join([*lines, f"# In the iree_module {_typed(subject.label)}:", *module])
