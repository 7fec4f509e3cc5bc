"""Builds a benchmark in two ways, and chooses the kernel to show."""

import dataclasses
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from iree_bench.ab import kernels, sides
from iree_bench.ab.interleaving import Side
from iree_bench.ab.workflow import refuse_if_same, scratch_folder
from iree_bench.base import files
from iree_bench.base.errors import UserError, listing, say, shorten
from iree_bench.bazel.client import BENCHMARK_KIND, Bazel
from iree_bench.compare import dispatches
from iree_bench.compare.thresholds import matches
from iree_bench.compare.verdicts import Moved
from iree_bench.contracts.kernels import INDEX, Index, KernelCode
from iree_bench.results.schema import Kernel, Result
from iree_bench.tables.metrics import Unit

_ID = "the benchmark"  # For both sides, since new flags can change an id.


@dataclasses.dataclass(frozen=True)
class Code:
    """One side's kernel. It is empty on a side that lacks the kernel."""

    name: str = ""
    index: KernelCode = dataclasses.field(default_factory=lambda: KernelCode(""))
    mlir: str = ""
    assembly: str = ""


@dataclasses.dataclass(frozen=True)
class Difference:
    target: str
    sides: list[str]  # In words. The base comes first, here and in `code`.
    unit: Unit | None  # Of the costs, if both sides have any.
    kernel: Moved
    code: list[Code]
    others: list[Moved]  # Those whose assembly differs too, the largest change first.


@dataclasses.dataclass(frozen=True)
class _Dumped:
    side: Side
    folder: Path
    index: Index
    layers: dict[str, list[str]]

    @property
    def result(self) -> Result:
        return self.side.results[_ID]

    def kernels(self, has_costs: bool) -> list[Kernel]:
        profile = self.result.kernel_costs if has_costs else None
        costs = {each.name: each.cost for each in profile.kernels} if profile else {}
        return [Kernel(name, self.layers.get(name, []), costs.get(name, 0)) for name in self.index]

    def code(self, name: str) -> Code:
        entry = self.index[name]
        texts = [(self.folder / x).read_text() if x else "" for x in (entry.mlir, entry.assembly)]
        return Code(name, entry, *texts)


def _only_benchmark(bazel: Bazel, pattern: str) -> str:
    kinds = bazel.kinds(f'tests("{pattern}")')
    found = [label for label, kind in kinds.items() if kind == BENCHMARK_KIND]
    if len(found) != 1:
        raise UserError(
            f"{shorten(pattern)} has {len(found)} benchmarks.",
            f"Name one of them: {listing(found)}." if found else "Name an iree_benchmark.",
        )
    return found[0]


def _dump(bazel: Bazel, pattern: str, scratch: Path) -> _Dumped:
    label = _only_benchmark(bazel, pattern)
    (result, *_), runs = sides.check(bazel, [label], scratch)
    if result.status != "ok":
        say(f"Warning: {label} {result.status}: {result.reason}")
    found = [folder for _, folder in kernels.requested(bazel, [label], "kernels")]
    if not found:
        raise UserError(
            f"The kernels of {label} can't be dumped.",
            "Fix the error above. If there is none, this side's rules are too old to dump kernels.",
        )
    folder = shutil.copytree(found[0], scratch / "kernels", copy_function=shutil.copyfile)
    layers = next(iter(kernels.find_layers(bazel, [label]).values()), {})
    index = files.read_json(folder / INDEX, Index)
    return _Dumped(Side.of({_ID: result}, runs), folder, index, layers)


def _costliest(dumped: _Dumped, group: Sequence[Kernel]) -> Code:
    return dumped.code(max(group, key=lambda kernel: kernel.cost).name) if group else Code()


def _is_named(match: dispatches.Match, pattern: str) -> bool:
    names = [name for kernel in [*match[0], *match[1]] for name in (kernel.name, *kernel.layers)]
    return any(matches(name, pattern) for name in names)


def _choose(
    base: _Dumped, new: _Dumped, has_costs: bool, pattern: str | None
) -> tuple[Moved, list[Code], list[Moved]]:
    found = [*dispatches.matched(base.kernels(has_costs), new.kernels(has_costs))]
    if not found:
        raise UserError("The module has no kernels.", "Name a benchmark whose model computes.")

    def code(match: dispatches.Match) -> list[Code]:
        return [_costliest(base, match[0]), _costliest(new, match[1])]

    def rank(match: dispatches.Match) -> tuple[bool, int, int, int]:
        """A time that moved while the code stayed the same is mostly noise."""
        before, after = (each.assembly or each.mlir for each in code(match))
        costs = [*map(dispatches.cost, match)]
        return before != after, abs(costs[1] - costs[0]), costs[1], abs(len(after) - len(before))

    found.sort(key=rank, reverse=True)
    for wanted in (pattern, f"*{pattern}*") if pattern else ("*",):
        if chosen := next((each for each in found if _is_named(each, wanted)), None):
            others = [each for each in found if each is not chosen and rank(each)[0]]
            return dispatches.describe(chosen), code(chosen), [*map(dispatches.describe, others)]
    raise UserError(
        f"No kernel or layer matches {shorten(pattern)!r}.",
        f"Give --kernel one of: {listing((after or before)[0].name for before, after in found)}.",
    )


def find(
    bazel: Bazel, target: str, choices: Sequence[sides.Choice], pattern: str | None
) -> Difference:
    """`pattern` is for a kernel's name or a layer's. Without it, the largest change is chosen."""
    refuse_if_same(choices)
    with tempfile.TemporaryDirectory() as scratch:
        dumps = []
        for choice in choices:
            say(f"Building and checking the {choice.name} side, and dumping its kernels.")
            with sides.opened(choice, bazel) as own:
                dumps.append(_dump(own, target, scratch_folder(choice, scratch)))
        base, new = dumps
        kernels.time_in_turns(base.side, new.side, _ID)
        before, after = base.result.kernel_costs, new.result.kernel_costs
        unit = before.unit if before and after and before.unit == after.unit else None
        names = [choice.describe(each.side) for choice, each in zip(choices, dumps, strict=True)]
        return Difference(
            str(new.result.target), names, unit, *_choose(base, new, bool(unit), pattern)
        )
