"""Runs a module on its model's data set, and scores the answers."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from iree_bench.check.dataset import Dataset
from iree_bench.contracts.running import Run
from iree_bench.devices.device import Device
from iree_bench.harness.outcome import Outcome
from iree_bench.results.measurements import measured
from iree_bench.runtime import batches
from iree_bench.runtime.commands import Invocation
from iree_bench.runtime.programs import Runtime


def score(outcome: Outcome, folder: Path, outputs: bytes) -> None:
    """`outputs` has the first output for each sample of the data set in `folder`."""
    dataset = Dataset.read(folder)
    classes, reference = dataset.classes(dataset.scores(outputs)), np.array(dataset.reference)
    outcome.versions["dataset"] = f"{len(classes)} samples, {dataset.digest[:12]}"
    outcome.metrics |= measured(
        accuracy=float(np.mean(classes == dataset.labels)),
        reference_accuracy=float(np.mean(reference == dataset.labels)),
        agreement=float(np.mean(classes == reference)),
    )


def run_dataset(
    device: Device, runtime: Runtime, checked: Invocation, run: Run, begin: Callable[[str], None]
) -> bytes:
    """The first output for each sample. `begin` is told of each batch."""
    assert run.dataset
    assert run.module.caller
    dataset, outputs = Dataset.read(run.dataset), []
    for number, inputs in enumerate(listed := dataset.batches(run.dataset)):
        begin(f"batch {number + 1} of {len(listed)} of the data set")
        caller, *there = device.put([run.module.caller, *inputs])
        output = device.scratch / f"batch{number}_output.bin"
        batch = batches.invocation(checked, caller, dataset.inputs, there, dataset.batch_size)
        runtime.infer(batch, [output] * dataset.batch_size)
        outputs.append((device.fetch([output]) / output.name).read_bytes())
    return b"".join(outputs)
