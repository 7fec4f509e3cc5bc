"""A stage as a program, whose one argument is the file of its request."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from iree_bench.base import errors, files
from iree_bench.contracts.faults import Fault


def serve(request_type: Any, answer: Callable[[Any], object]) -> None:
    request = files.read_json(Path(sys.argv[1]), request_type)
    with errors.reported_for(request.target):
        try:
            answer(request)
        except errors.UserError as error:
            if not request.fault:
                raise
            files.write_json(request.fault, Fault.of(error))
