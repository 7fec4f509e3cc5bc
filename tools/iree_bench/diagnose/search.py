"""Finds what makes a module fail: its settings, its platform and its node."""

import contextlib
import dataclasses
import functools
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from iree_bench.base import files
from iree_bench.base.errors import UserError, listing, say
from iree_bench.contracts.building import Library
from iree_bench.contracts.diagnosis import Subject
from iree_bench.contracts.faults import Fault
from iree_bench.contracts.model import Metadata
from iree_bench.contracts.parts import Node
from iree_bench.contracts.running import BuiltModule, OnHardware, Run
from iree_bench.contracts.workload import AtShape, Inference
from iree_bench.diagnose import attempts, narrowing, reproducer
from iree_bench.diagnose.attempts import Failure, Imported, Setup, Stage
from iree_bench.diagnose.parts import Parts
from iree_bench.stages.pipeline import Recipe
from iree_bench.tables.formats import FORMATS

_CHANGES_TYPES = re.compile("--?iree-input-(demote|promote)-")  # And so the results, by design.
_CHECKED = "Nothing is wrong. The model compiles, and its outputs match the reference."
_NOT_CUT = (
    "To find the node, diagnose a model that has no external parameters and no context_length."
    " Only such a model can be cut into parts."
)
_OUR_FAULT = " Remove that, and report this to rules_iree_bench."
_ANY_SHAPE = AtShape(8)  # For a dynamic model that is only compiled.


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
        module = subject.module
        self._whole = Imported(module.mlir, module.metadata, subject.reference, Inference())
        self._setup = Setup(attempts.recipe_of(subject), None)
        self._failure: Failure | None = None
        self._parts = Parts(subject, scratch)

    def _found(self, finding: str, *, is_cause: bool = True) -> None:
        self.findings.append(finding)
        self.has_cause |= is_cause

    def _attempt(self, setup: Setup, rewrites: Sequence[str] | None = None) -> Failure | None:
        """Of the whole model, perhaps with other rewrites than the target's."""
        whole = self._whole
        if rewrites is not None and rewrites != self._subject.module.rewrites:
            whole = whole._replace(mlir=self._parts.import_whole(rewrites))
        return attempts.attempt(whole, setup, self._scratch)

    def explain_import(self) -> None:
        """Raises a UserError if it is the source or its declaration that is at fault."""
        fault = Fault("")
        try:
            self._parts.import_whole()
        except UserError as error:
            fault = Fault.of(error)
        if not fault.is_unsupported:
            target = self._subject.module.target
            raise UserError(f"{target} can't be imported.", "The error is above.")
        self._found(str(fault))
        if "?" in "".join(self._subject.source.declaration.inputs):
            self._parts.work = _ANY_SHAPE
        setup = Setup(dataclasses.replace(self._setup.recipe, preset=None, library=None), None)
        # Reading may be what refuses the node, and the converter may fail and leave no MLIR.
        with contextlib.suppress(UserError):
            if fault.node and fault.node in (nodes := self._parts.nodes()):
                index = nodes.index(fault.node)
                part = self._parts.cut(range(index, index + 1), repairs=False)
                if part and (failure := attempts.attempt(part.imported, setup, self._scratch)):
                    self._parts.failures[part.nodes] = part, failure

    def explain(self, how: Run | str) -> None:
        """In place of a run, it takes why there is none."""
        run = None if isinstance(how, str) else how.without_dataset()
        say("Trying the whole model.")
        self._setup = self._setup._replace(run=run)
        if run:
            self._whole = self._whole._replace(reference=run.reference, work=run.work)
        if not (failure := self._attempt(self._setup)):
            self._found(_CHECKED if run else f"The model compiles, and wasn't run. {how}")
            return
        self._failure = failure
        if failure.stage == Stage.COMPILE:
            self._setup = self._setup._replace(run=None)
        self._found(f"The model {failure.stage.value}. {failure.fault.cause}", is_cause=False)
        if not (culprits := self._blame_settings()):
            self._blame_platform()
        if failure.fault.is_of_flags or any(_CHANGES_TYPES.match(x.words[0]) for x in culprits):
            self.has_cause, self._failure = True, None  # It leaves nothing to report to IREE.
        else:
            self._blame_node(failure)

    def _settings(self) -> list[_Setting]:
        module, run = self._subject.module, self._setup.run
        settings = _grouped("flag", self._subject.own_flags)
        settings += [_Setting("rewrite", [name]) for name in module.rewrites]
        settings += [_Setting("preset", [module.preset])] if module.preset else []
        if run and isinstance(built := run.built, BuiltModule):
            settings += _grouped("run flag", [x for x in built.flags if "--benchmark_" not in x])
            settings += [_Setting("driver", [built.driver])] * (built.driver == "local-task")
        return settings

    def _fails_with(self, settings: Sequence[_Setting]) -> bool:
        def words(kind: str) -> list[str]:
            return [word for each in settings if each.kind == kind for word in each.words]

        say(f"Trying it with {listing(settings) if settings else 'the default settings'}.")
        recipe, run = self._setup
        preset = recipe.preset if words("preset") else None
        recipe = dataclasses.replace(recipe, own_flags=words("flag"), preset=preset)
        if run and isinstance(run.built, BuiltModule):
            if run.built.driver == "local-task" and not words("driver"):
                run = run.with_module(driver="local-sync", threads=None)
            run = run.with_module(flags=words("run flag"))
        return bool(self._attempt(Setup(recipe, run), words("rewrite")))

    def _blame_settings(self) -> list[_Setting]:
        if not (settings := self._settings()) or self._fails_with([]):
            return []
        culprits = narrowing.fewest(settings, self._fails_with)
        cause = " with ".join(map(str, culprits))
        remedy = _OUR_FAULT * any(each.kind == "preset" for each in culprits)
        self._found(f"It is right with the default settings. What breaks it is {cause}.{remedy}")
        return culprits

    def _blame_platform(self) -> None:
        subject, (recipe, run) = self._subject, self._setup
        is_here = not run or (
            isinstance(run.place, OnHardware) and run.place.settings.kind == "host"
        )
        if attempts.is_for_host(subject) and is_here and not recipe.library:
            return
        say("Trying it on this machine's CPU.")
        host = Setup(
            Recipe(recipe.compiler, attempts.HOST_FLAGS), run and attempts.on_host(subject)
        )
        if not self._attempt(host, []):
            cause = f"the {'library for the ' * bool(recipe.library)}platform {subject.platform}"
            self._found(f"It is right on this machine's CPU. What breaks it is {cause}.")

    def _blame_node(self, failure: Failure) -> None:
        metadata, work = files.read_json(self._whole.metadata, Metadata), self._whole.work
        if metadata.parameter_scopes:
            self._found(_NOT_CUT, is_cause=False)
            return
        if not (
            isinstance(work, AtShape) or all(x.type.is_static for x in metadata.signature.inputs)
        ):
            work = _ANY_SHAPE
        in_source = FORMATS[metadata.format].can_be_cut
        self._parts = Parts(self._subject, self._scratch, in_source, self._whole.reference, work)
        nodes = self._parts.nodes()
        say(f"Trying parts of its {len(nodes)} nodes.")
        fails = functools.partial(self._parts.fails, setup=self._setup, whole=failure)
        if (suspect := _named_by(failure.fault, nodes)) is None:
            failing = narrowing.first_failing(range(len(nodes)), fails)
        else:
            where = f"{nodes[suspect]}, number {suspect + 1} of {len(nodes)}"
            self._found(f"The compiler stops at the node {where}.")
            failing = narrowing.failing_around(suspect, range(len(nodes)), fails)
        if not failing:
            self._found(_no_node(failure, in_source, self._parts.obstacle), is_cause=False)
            return
        self._parts.failures = {failing: self._parts.failures[failing]}
        self._found(_describe(nodes, failing, "The node" if in_source else "The operation at"))
        if not in_source:
            with contextlib.suppress(UserError):  # The compiler may fail before it forms any.
                if names := self._parts.dispatches(len(nodes), failing, self._setup):
                    self._found(f"In the whole model, that is in the dispatch {listing(names)}.")

    def stopped_at(self) -> str:
        """How far the search had got."""
        failing = [nodes for nodes, failure in self._parts.failures.items() if failure]
        if not (nodes := min(failing, key=len, default=None)):
            return "The time ran out."
        return (
            f"The time ran out, with the fault among the nodes {nodes.start + 1} to {nodes.stop}."
        )

    def write_reproducer(self, folder: Path) -> bool:
        """Of the fewest nodes that are known to fail. Returns whether there are any."""
        if failed := [each for each in self._parts.failures.values() if each]:
            (_, sources, imported), failure = min(failed, key=lambda each: len(each[0].nodes))
        elif self._failure:
            sources, imported, failure = [], self._whole, self._failure
        else:
            return False
        # IREE's own tools can neither apply a preset nor make a library.
        if not failure.compiled or isinstance(failure.compiled, Library):
            return False
        findings = self.findings[1:] if self._failure else self.findings
        run = self._setup.run and replace(self._setup.run, reference=imported.reference)
        reproducer.write(folder, self._subject, sources, run, failure, findings)
        return True


def _named_by(fault: Fault, nodes: Sequence[Node]) -> int | None:
    """The first node that is the location of one of the compiler's errors."""
    names = re.findall(r'error: loc\("([^"]+)"\)', "\n".join(fault.summary))
    return next((index for index, node in enumerate(nodes) if node.name in names), None)


def _describe(nodes: Sequence[Node], failing: range, noun: str) -> str:
    first, last = nodes[failing[0]], nodes[failing[-1]]
    if len(failing) == 1:
        return f"{noun} {first}, number {failing.stop} of {len(nodes)}, is the first that fails."
    return (
        f"{noun} {first}, number {failing.start + 1} of {len(nodes)}, fails together with the nodes"
        f" after it up to {last}, number {failing.stop}. None of them fails alone."
    )


def _no_node(failure: Failure, in_source: bool, obstacle: str | None) -> str:
    if obstacle:
        return f"No node was found, since some parts can't be tried alone. {obstacle}"
    if failure.stage != Stage.CHECK:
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
