"""Finds what makes a module fail: its settings, its platform and its node."""

import contextlib
import functools
import re
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from iree_bench.base import files
from iree_bench.base.errors import UserError, listing, say
from iree_bench.contracts.benchmark import Run
from iree_bench.contracts.diagnosis import Subject
from iree_bench.contracts.model import Metadata
from iree_bench.contracts.parts import Node
from iree_bench.diagnose import narrowing, parts, reproducer, stages
from iree_bench.diagnose.stages import Fault, Imported, Setup, Stage

_CUT_FROM_SOURCE = ("onnx", "tflite")
_CHANGES_TYPES = re.compile("--?iree-input-(demote|promote)-")  # And so the results, by design.
_CHECKED = "Nothing is wrong. The model compiles, and its outputs match the reference."
_NOT_CUT = (
    "To find the node, diagnose a model that has no external parameters, no context_length and no ?"
    " in its inputs. Only such a model can be cut into parts."
)


class _Setting(NamedTuple):
    """One of a target's departures from the defaults."""

    kind: str
    words: Sequence[str]

    def __str__(self) -> str:
        return f"the {self.kind} {shlex.join(self.words)}"


def _grouped(kind: str, flags: Sequence[str]) -> list[_Setting]:
    """A flag's value may be a word of its own."""
    starts = [i for i, word in enumerate(flags) if i == 0 or re.match(r"-\D", word)]
    return [_Setting(kind, flags[i:j]) for i, j in zip(starts, [*starts[1:], None], strict=False)]


class Search:
    """What it has found stays readable if it is stopped."""

    def __init__(self, subject: Subject, scratch: Path) -> None:
        self._subject, self._scratch = subject, scratch
        self.findings: list[str] = []
        self.has_cause = False
        self._whole = Imported(subject.module.mlir, subject.module.metadata, subject.reference)
        self._setup = Setup(subject.module.flags, None)
        self._fault: Fault | None = None
        self._parts = parts.Parts(subject, subject.source, scratch)

    def _found(self, finding: str, *, is_cause: bool = True) -> None:
        self.findings.append(finding)
        self.has_cause |= is_cause

    def explain_import(self) -> None:
        """Raises a UserError if it is the source or its declaration that is at fault."""
        outline = self._parts.outline(tries_import=True)
        if not outline.refusal:
            raise UserError(
                f"{self._subject.module.target} can't be imported.", "The error is above."
            )
        self._found(outline.refusal)
        if outline.refused in outline.nodes:
            index = outline.nodes.index(outline.refused)
            with contextlib.suppress(UserError):  # The converter may fail, and leave no MLIR.
                part = self._parts.cut(range(index, index + 1), None, "--norepairs")
                if part and (fault := stages.attempt(self._subject, part.imported, self._setup)):
                    self._parts.faults[part.nodes] = part, fault

    def explain(self, how: Run | str) -> bool:
        """Returns whether anything is wrong. In place of a run, it takes why there is none."""
        run = None if isinstance(how, str) else how
        say("Trying the whole model.")
        self._setup = Setup(self._setup.flags, run)
        self._whole = self._whole._replace(reference=run.reference) if run else self._whole
        self._fault = stages.attempt(self._subject, self._whole, self._setup)
        if not (fault := self._fault):
            if self._blame_preset():
                return True
            self._found(_CHECKED if run else f"The model compiles, and wasn't run. {how}")
            return False
        if fault.stage == Stage.COMPILE:
            self._setup = Setup(self._setup.flags, None)
        self._found(f"The model {fault.stage.value}. {fault.message}", is_cause=False)
        if not (culprits := self._blame_settings()):
            self._blame_platform()
        if fault.is_of_flags or any(_CHANGES_TYPES.match(each.words[0]) for each in culprits):
            self.has_cause, self._fault = True, None  # It leaves nothing to report to IREE.
        else:
            self._blame_node(fault)
        return True

    def _blame_preset(self) -> bool:
        """The rest of the search does without its kernels, which aren't IREE's own."""
        module = self._subject.module
        if not module.preset_mlir:
            return False
        say(f"Trying it with the kernels of the preset {module.preset}.")
        prepared = self._whole._replace(mlir=module.preset_mlir)
        if fault := stages.attempt(self._subject, prepared, self._setup):
            self._found(f"The model {fault.stage.value}. {fault.message}", is_cause=False)
            self._found(
                f"It is right without a preset. What breaks it is the preset {module.preset}."
                " Remove that, and report this to rules_iree_bench."
            )
        return bool(fault)

    def _settings(self) -> list[_Setting]:
        module, run = self._subject.module, self._setup.run
        settings = _grouped("flag", module.flags[len(self._subject.platform_flags) :])
        settings += [_Setting("rewrite", [name]) for name in module.rewrites]
        if run and self._fault and self._fault.stage != Stage.COMPILE:
            settings += _grouped("run flag", [x for x in run.flags if "--benchmark_" not in x])
            settings += [_Setting("driver", [run.driver])] if run.driver == "local-task" else []
        return settings

    def _fails_with(self, settings: Sequence[_Setting]) -> bool:
        def words(kind: str) -> list[str]:
            return [word for each in settings if each.kind == kind for word in each.words]

        say(f"Trying it with {listing(settings) if settings else 'the default settings'}.")
        if run := self._setup.run:
            is_threaded = run.driver == "local-task" and not words("driver")
            run = replace(run, driver="local-sync", threads=None) if is_threaded else run
            run = replace(run, flags=words("run flag"))
        setup = Setup([*self._subject.platform_flags, *words("flag")], run)
        return bool(stages.attempt(self._subject, self._rewritten(words("rewrite")), setup))

    def _rewritten(self, rewrites: Sequence[str]) -> Imported:
        if rewrites == self._subject.module.rewrites:
            return self._whole
        return self._whole._replace(mlir=self._parts.import_whole(rewrites))

    def _blame_settings(self) -> list[_Setting]:
        if not (settings := self._settings()) or self._fails_with([]):
            return []
        culprits = narrowing.fewest(settings, self._fails_with)
        cause = " with ".join(map(str, culprits))
        self._found(f"It is right with the default settings. What breaks it is {cause}.")
        return culprits

    def _blame_platform(self) -> None:
        subject, run = self._subject, self._setup.run
        if stages.is_for_host(subject) and not (
            run and (run.emulator or run.hardware.kind != "host")
        ):
            return
        say("Trying it on this machine's CPU.")
        host = Setup(stages.HOST_FLAGS, run and stages.on_host(subject, run))
        if not stages.attempt(subject, self._rewritten([]), host):
            cause = f"the platform {subject.platform}"
            self._found(f"It is right on this machine's CPU. What breaks it is {cause}.")

    def _blame_node(self, fault: Fault) -> None:
        metadata = files.read_json(self._whole.metadata, Metadata)
        if metadata.parameter_scopes or not all(
            x.type.is_static for x in metadata.signature.inputs
        ):
            self._found(_NOT_CUT, is_cause=False)
            return
        in_source = metadata.format in _CUT_FROM_SOURCE
        if not in_source:
            source = parts.as_mlir(self._subject, self._scratch)
            self._parts = parts.Parts(self._subject, source, self._scratch)
        nodes = self._parts.outline().nodes
        say(f"Trying parts of its {len(nodes)} nodes.")
        fails: Callable[[range], bool] = functools.partial(
            self._parts.fails, setup=self._setup, whole=fault
        )
        if (suspect := _named_by(fault, nodes)) is None:
            failing = narrowing.first_failing(range(len(nodes)), fails)
        else:
            where = f"{nodes[suspect]}, number {suspect + 1} of {len(nodes)}"
            self._found(f"The compiler stops at the node {where}.")
            failing = narrowing.failing_around(suspect, range(len(nodes)), fails)
        if not failing:
            self._found(_no_node(fault, in_source, self._parts.obstacle), is_cause=False)
            return
        self._parts.faults = {failing: self._parts.faults[failing]}
        self._found(_describe(nodes, failing, "The node" if in_source else "The operation at"))
        if not in_source:
            with contextlib.suppress(UserError):  # The compiler may fail before it forms any.
                if names := self._parts.dispatches(len(nodes), failing, self._setup):
                    self._found(f"In the whole model, that is in the dispatch {listing(names)}.")

    def stopped_at(self) -> str:
        """How far the search had got."""
        failing = [nodes for nodes, fault in self._parts.faults.items() if fault]
        if not (nodes := min(failing, key=len, default=None)):
            return "The time ran out."
        return (
            f"The time ran out, with the fault among the nodes {nodes.start + 1} to {nodes.stop}."
        )

    def write_reproducer(self, folder: Path) -> bool:
        """Of the fewest nodes that are known to fail. Returns whether there are any."""
        failed = [each for each in self._parts.faults.values() if each]
        if failed:
            part, fault = min(failed, key=lambda each: len(each[0].nodes))
            sources = [part.source.src, *part.source.data]
            imported = part.imported
            sources = [] if part.source.importer == self._subject.mlir_importer else sources
        elif self._fault:
            sources, imported, fault = [], self._whole, self._fault
        else:
            return False
        findings = self.findings[1:] if self._fault else self.findings
        reproducer.write(folder, self._subject, sources, imported, self._setup, fault, findings)
        return True


def _named_by(fault: Fault, nodes: Sequence[Node]) -> int | None:
    """The first node that is the location of one of the compiler's errors."""
    names = re.findall(r'error: loc\("([^"]+)"\)', fault.message)
    return next((index for index, node in enumerate(nodes) if node.name in names), None)


def _describe(nodes: Sequence[Node], failing: range, noun: str) -> str:
    first, last = nodes[failing[0]], nodes[failing[-1]]
    if len(failing) == 1:
        return f"{noun} {first}, number {failing.stop} of {len(nodes)}, is the first that fails."
    return (
        f"{noun} {first}, number {failing.start + 1} of {len(nodes)}, fails together with the nodes"
        f" after it up to {last}, number {failing.stop}. None of them fails alone."
    )


def _no_node(fault: Fault, in_source: bool, obstacle: str | None) -> str:
    if obstacle:
        return f"No node was found, since some parts can't be tried alone. {obstacle}"
    if fault.stage != Stage.CHECK:
        return "No part of the model fails by itself."
    if in_source:
        return (
            "Every part agrees with the model's framework, within the default tolerances. Check the"
            " model's own atol, rtol, max_saturation and expected_outputs."
        )
    return (
        "Every part agrees with a plain build for this machine, so that build is wrong too, or else"
        " the model's own atol, rtol, max_saturation or expected_outputs are."
    )
