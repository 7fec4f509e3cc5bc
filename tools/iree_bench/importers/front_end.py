"""Asks IREE's compiler whether it takes an imported model, before any platform is chosen."""

import bisect
import dataclasses
import os
import re
import signal
from collections.abc import Callable, Sequence
from pathlib import Path

from iree_bench.base import process
from iree_bench.base.errors import shorten
from iree_bench.importers import iree_wheel

# It takes a few seconds for the largest models, but loops for ever on some operators.
_CPU_SECONDS = 120
_LACKS_OPERATOR = re.compile("failed to legalize operation|unregistered operation")
_ERROR = re.compile(r"^(?:<unknown>:0: )?(?:error: )?(?:loc\((.*?)\): )?(?:error: )?(.*)")


@dataclasses.dataclass(frozen=True)
class Rejection:
    complaint: str  # What a tool said or how it ended, unless it simply lacks the operator.
    location: str | None = None  # The name that is the location of the operation at fault.
    is_crash: bool = False

    @classmethod
    def of(cls, error: process.ToolError) -> "Rejection":
        if not error.repeatable:
            raise error
        if process.is_crash(error.status):
            return cls(error.cause.splitlines()[0].rstrip(".:"), is_crash=True)
        match = _ERROR.match(error.summary[0] if error.summary else error.cause)
        assert match
        name = re.fullmatch(r'"([^"\\]*)"', match[1] or "")
        # A constant is shared, and is blamed for whichever operation still uses it.
        is_telling = name and not re.search(r"constant|literal", match[2])
        complaint = "" if _LACKS_OPERATOR.search(match[2]) else shorten(match[2])
        return cls(complaint, name[1] if name and is_telling else None)


def rejection(mlir: Path, flags: Sequence[str] = ()) -> Rejection | None:
    """Why the compiler's conversion of its input fails, if it does."""
    limited = ["sh", "-c", f'ulimit -c 0; ulimit -S -t {_CPU_SECONDS}; exec "$@"', "sh"]
    options = ["--compile-to=input", "--emit-mlir-bytecode", "--mlir-print-op-on-diagnostic=false"]
    compiler = iree_wheel.compiler_tool("iree-compile")
    command: process.Command = [*limited, compiler, mlir, *options, *flags, "-o", os.devnull]
    try:
        process.run(command, name=compiler.name, remedy="")
    except process.ToolError as error:
        # A model that is merely huge must still import.
        return None if error.status == -signal.SIGXCPU else Rejection.of(error)
    return None


def first_rejected(node_count: int, is_rejected: Callable[[int], object]) -> int:
    """The index of the node at fault. `is_rejected` tries the model's first so many nodes."""
    return bisect.bisect(range(1, node_count), False, key=lambda n: bool(is_rejected(n)))
