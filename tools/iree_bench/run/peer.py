"""The model's own framework, checked and timed as a module is."""

from iree_bench.base import files
from iree_bench.base.errors import UserError, listing
from iree_bench.check import judge
from iree_bench.contracts.benchmark import Run
from iree_bench.contracts.model import PEER_FAILURE
from iree_bench.devices import features
from iree_bench.devices.hardware import Hardware
from iree_bench.results.measurements import Metric
from iree_bench.results.schema import Peer
from iree_bench.runtime.commands import Invocation
from iree_bench.tables.formats import FORMATS


class PeerTimer:
    """A peer that fails gives a warning and no ratio. It never fails the module."""

    def __init__(self, run: Run, device: Hardware, threads: int) -> None:
        self._run, self._device, self._threads = run, device, threads
        self.warning: str | None = None

    def _call(self, *arguments: str) -> str:
        run = self._run
        given = [f"--model={run.peer_model}", f"--reference={run.reference}"]
        given += [f"--source={path}" for path in run.peer_sources]
        given += [f"--new_tokens={run.generate.new_tokens}"] if run.generate else []
        command = [str(run.peer_tool), *given, f"--threads={self._threads}", *arguments]
        return self._device.run(command, remedy="Run without the peer.").stdout.strip()

    def check(self) -> None:
        run = self._run
        if not (run.peer_model and any(run.peer_model.iterdir())):
            formats = listing(row.label for row in FORMATS.values() if not row.peer)
            self.warning = f"There is no peer, since a model in {formats} has no framework."
            return
        if (failure := run.peer_model / PEER_FAILURE).exists():
            self.warning = f"The peer failed: {files.read_text(failure)}"
            return
        (outputs := self._device.scratch / "peer").mkdir()
        count = [f"--input_count={run.input_count}"] if run.input_count else []
        try:
            self._name = self._call(f"--outputs={outputs}", *count)
        except UserError as error:
            self.give_up(error)
            return
        self._check = judge.judge(run.reference, outputs, run.input_count)
        if self._check.verdict == "failed":
            mismatch = str(self._check.note).splitlines()[0]
            self.warning = f"The peer, {self._name}, isn't timed, as it fails the check. {mismatch}"

    def give_up(self, error: UserError) -> None:
        if not error.repeatable:
            raise error
        self.warning = f"The peer failed: {error.cause}"

    def sample(self, timed: Invocation) -> int:
        return int(self._call(*timed.sample_length))

    def result(self, samples: list[float]) -> Peer | None:
        if self.warning:
            return None
        wider = features.wider(self._device.features, self._device.facts)
        return Peer(self._name, Metric("ns", samples), self._check, wider)
