"""The model's own framework, checked and timed as a module is."""

from typing import Any

import msgspec

from iree_bench.base import files
from iree_bench.base.errors import UserError, listing
from iree_bench.check import judge
from iree_bench.contracts.faults import Fault
from iree_bench.contracts.model import PEER_FAILURE, PeerRequest
from iree_bench.contracts.running import PeerProgram, Run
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
        self._peer = run.hardware.peer or PeerProgram()
        self.warning: str | None = None

    def _call(self, **settings: Any) -> str:
        peer, run = self._peer, self._run
        assert peer.model
        given = peer.model, peer.sources, run.reference, self._threads, run.work
        request = msgspec.json.encode(PeerRequest(*given, **settings), enc_hook=str).decode()
        finished = self._device.run([str(peer.tool), request], remedy="Run without the peer.")
        return finished.stdout.strip()

    def check(self) -> None:
        run, folder = self._run, self._peer.model
        if not (folder and any(folder.iterdir())):
            formats = listing(row.label for row in FORMATS.values() if not row.peer)
            self.warning = f"There is no peer, since a model in {formats} has no framework."
            return
        if (failure := folder / PEER_FAILURE).exists():
            self.warning = f"The peer failed: {files.read_text(failure)}"
            return
        (outputs := self._device.scratch / "peer").mkdir()
        try:
            self._name = self._call(outputs=outputs, input_count=run.input_count)
        except UserError as error:
            self.give_up(error)
            return
        self._check = judge.judge(run.reference, outputs, run.input_count)
        if self._check.mismatches:
            cause = self._check.mismatches[0].cause
            self.warning = f"The peer, {self._name}, isn't timed, as it fails the check. {cause}"

    def give_up(self, error: UserError) -> None:
        self.warning = f"The peer failed: {Fault.of(error).cause}"

    def sample(self, timed: Invocation) -> int:
        return int(self._call(warm_up=timed.warm_up, length=timed.sample_length))

    def result(self, samples: list[float]) -> Peer | None:
        if self.warning:
            return None
        wider = features.wider(self._device.features, self._device.facts)
        return Peer(self._name, Metric("ns", samples), self._check, wider)
