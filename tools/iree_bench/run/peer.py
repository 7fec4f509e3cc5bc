"""The model's own framework, checked and timed as a module is."""

import dataclasses
from pathlib import Path

from iree_bench import process
from iree_bench.check import judge
from iree_bench.devices.hardware import Hardware
from iree_bench.errors import UserError
from iree_bench.results.measurements import Metric
from iree_bench.results.schema import Peer
from iree_bench.run.commands import Invocation

_REMEDY = "Run without the peer."


@dataclasses.dataclass
class PeerTimer:
    """A peer that fails costs the ratio, and never fails the module."""

    tool: Path | None
    model: Path | None  # A folder, which is empty for a format that has no peer.
    reference: Path
    input_count: int | None
    warning: str | None = None
    _samples: list[int | float] = dataclasses.field(default_factory=list)

    def _run(self, *arguments: str) -> str:
        command: process.Command = [
            str(self.tool),
            f"--model={self.model}",
            f"--reference={self.reference}",
            f"--threads={self._threads}",
            *arguments,
        ]
        return self._device.run(command, remedy=_REMEDY).stdout.strip()

    def check(self, device: Hardware, threads: int) -> None:
        self._device, self._threads = device, threads
        if not (self.model and any(self.model.iterdir())):
            self.warning = "There is no peer, since only TFLite and ONNX models have one."
            return
        (outputs := device.scratch / "peer").mkdir()
        count = [f"--input_count={self.input_count}"] if self.input_count else []
        try:
            self._name = self._run(f"--outputs={outputs}", *count)
        except UserError as error:
            self._give_up(error)
            return
        self._check = judge.judge(self.reference, outputs, self.input_count)
        if self._check.verdict == "failed":
            mismatch = str(self._check.note).splitlines()[0]
            self.warning = f"The peer, {self._name}, isn't timed, as it fails the check. {mismatch}"

    def _give_up(self, error: UserError) -> None:
        if not error.repeatable:
            raise error
        self.warning = f"The peer failed: {error.cause}"

    def sample(self, timed: Invocation) -> None:
        if not self.warning:
            try:
                self._samples.append(int(self._run(*timed.sample_length)))
            except UserError as error:
                self._give_up(error)

    def result(self) -> Peer | None:
        if self.warning or not self._samples:
            return None
        return Peer(self._name, Metric("ns", self._samples), self._check)
