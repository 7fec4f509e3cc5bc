"""Sends a request to a stage that is another program, since this one lacks its packages."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from iree_bench.base import files, process
from iree_bench.contracts.faults import Fault, FaultError
from iree_bench.contracts.requests import Request

# A stage's `answer`, or `as_program` of its tool. Either raises a UserError if the stage fails.
Stage = Callable[[Any], object]


def as_program(tool: Path) -> Stage:
    def send(request: Request) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            fault, file = Path(scratch, "fault.json"), Path(scratch, "request.json")
            files.write_json(file, replace(request, fault=fault))
            process.run([tool, file], remedy="")
            if fault.exists():
                raise FaultError(files.read_json(fault, Fault))

    return send
