"""What one seed stands for, and what comes of it."""

import random
import resource
import signal
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from fuzz import builds, shrinking
from fuzz.builds import Build
from fuzz.formats import FORMATS, Format
from fuzz.graphs import Graph
from fuzz.trial import Finding, Trial
from iree_bench.base import files
from iree_bench.base.errors import UserError, shorten
from iree_bench.tables.presets import PRESETS

_CPU_SECONDS = 20  # For each process. A compile takes about one, but IREE never finishes some.
_WALL_SECONDS = 600  # For each graph, since a deadlock takes no CPU time.
_LIBRARY_SHARE = 0.15  # On a platform that has modules too.
_DEFAULT_SHARE = 0.5  # Of the second builds.
# A fault of IREE's needs only a name, and the search should go on.
_TRIALS_FOR_OURS, _TRIALS_FOR_STOCK = 60, 25


class Plan(NamedTuple):
    format: Format
    graph: Graph
    builds: list[Build]


class Result(NamedTuple):
    builds: Sequence[Build] = ()
    findings: Sequence[Finding] = ()
    unusable: str = ""  # Why the framework can't run the graph, if it can't.


def plan(seed: int) -> Plan:
    """Each graph gets two builds, the first of which has a preset."""
    source = random.Random(f"builds {seed}")
    chosen: list[Build] = []
    for platform in source.sample(builds.platforms(), 2):
        is_default = chosen and source.random() < _DEFAULT_SHARE
        preset = None if is_default else source.choice([*PRESETS, "speed"])
        wants_library = source.random() < _LIBRARY_SHARE and platform.is_emulated
        chosen.append(Build(platform, preset, platform.is_microcontroller or wants_library))
    format_ = FORMATS[seed % len(FORMATS)]
    has_wide_index = all(each.platform.has_wide_index for each in chosen)
    return Plan(format_, format_.drawer(seed, has_wide_index=has_wide_index).draw(), chosen)


def _give_up(*_: object) -> None:
    raise TimeoutError(f"It didn't end in {_WALL_SECONDS} s.")


def limit_resources() -> None:
    signal.signal(signal.SIGALRM, _give_up)
    signal.setitimer(signal.ITIMER_REAL, _WALL_SECONDS, _WALL_SECONDS)
    resource.setrlimit(resource.RLIMIT_CPU, (_CPU_SECONDS, resource.RLIM_INFINITY))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def examine(format_: Format, graph: Graph, chosen: Sequence[Build]) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        try:
            trial = Trial(format_, graph, Path(folder))
        except UserError as error:
            return Result(unusable=shorten(error.cause))
        findings: list[Finding] = []
        for found in filter(None, map(trial.examine, chosen)):
            # Two builds often share a fault, and shrinking it once is enough.
            earlier = (each.problem for each in findings if each.is_ours == found.is_ours)
            if not any(map(found.problem.is_part_of, earlier)):
                findings.append(found)
    return Result([each for each in chosen if each.can_run], findings)


def try_seed(seed: int) -> Result:
    return examine(*plan(seed))


def describe(seed: int, finding: Finding, folder: Path) -> str:
    """Shrinks the seed's graph as far as it has this finding, and saves it in `folder`."""
    format_, graph, _ = plan(seed)

    def still_fails(smaller: Graph) -> bool:
        nonlocal finding
        for each in examine(format_, smaller, [finding.build]).findings:
            if (each.is_ours, each.problem.kind) == (finding.is_ours, finding.problem.kind):
                finding = each
                return True
        return False

    if finding.problem.kind != "stalled":  # Each trial could take the whole time limit.
        trials = _TRIALS_FOR_OURS if finding.is_ours else _TRIALS_FOR_STOCK
        graph = shrinking.shrink(graph, still_fails, trials)
    folder.mkdir(parents=True, exist_ok=True)
    name = f"{seed}_{finding.build.platform.name}.{format_.name}"
    files.write(folder / name, format_.drawer.serialize(graph))
    return f"{graph}, in the {finding.build}. {finding.problem.detail} See {folder / name}"
