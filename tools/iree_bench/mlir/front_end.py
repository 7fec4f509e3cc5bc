"""Asks IREE's compiler whether it takes an imported model, before any platform is chosen."""

import bisect
import dataclasses
import re
import signal
from collections.abc import Callable, Sequence
from pathlib import Path

from iree_bench.base import process
from iree_bench.base.errors import raise_unless_repeatable, shorten
from iree_bench.mlir import iree_wheel

# It takes a few seconds for the largest models, but loops for ever on some operators.
_CPU_SECONDS = 120
_BRIEFLY = [
    "--mlir-elide-elementsattrs-if-larger=8",
    "--mlir-elide-resource-strings-if-larger=8",
    "--mlir-print-op-on-diagnostic=false",
]
_LACKS_OPERATOR = re.compile("failed to legalize operation|unregistered operation")
_ERROR = re.compile(r"^(?:<unknown>:0: )?(?:error: )?(?:loc\((.*?)\): )?(?:error: )?(.*)")


@dataclasses.dataclass(frozen=True)
class Rejection:
    complaint: str  # What a tool said or how it ended, unless it simply lacks the operator.
    location: str | None = None  # The name that is the location of the operation at fault.
    is_crash: bool = False
    operator: str | None = None  # The one that it lacks, in the compiler's own words.

    @classmethod
    def of(cls, error: process.ToolError) -> "Rejection":
        raise_unless_repeatable(error)
        if process.is_crash(error.status):
            return cls(error.ending, is_crash=True)
        match = _ERROR.match(error.summary[0] if error.summary else f"{error.ending}.")
        assert match
        name = re.fullmatch(r'"([^"\\]*)"', match[1] or "")
        # A constant is shared, and is blamed for whichever operation still uses it.
        is_telling = name and not re.search(r"constant|literal", match[2])
        complaint = "" if _LACKS_OPERATOR.search(match[2]) else shorten(match[2])
        operator = re.search(r'name = "([^"]+)"', match[2]) or re.search(r"'([\w.]+)'", match[2])
        location = name[1] if name and is_telling else None
        return cls(complaint, location, operator=operator[1] if operator else None)


@dataclasses.dataclass(frozen=True)
class Answer:
    rejection: Rejection | None = None
    has_dynamic_shapes: bool = False


def ask(mlir: Path, flags: Sequence[str] = ()) -> Answer:
    """Runs the compiler's conversion of its input, and no more."""
    limited = ["sh", "-c", f'ulimit -c 0; ulimit -S -t {_CPU_SECONDS}; exec "$@"', "sh"]
    compiler = iree_wheel.compiler_tool("iree-compile")
    command: process.Command = [*limited, compiler, mlir, "--compile-to=input", *_BRIEFLY, *flags]
    try:
        converted = process.run(command, name=compiler.name, remedy="").stdout
    except process.ToolError as error:
        # A model that is merely huge must still import.
        return Answer(None if error.status == -signal.SIGXCPU else Rejection.of(error))
    return Answer(has_dynamic_shapes=bool(re.search(r"tensor<[\dx]*\?", converted)))


def first_rejected(node_count: int, is_rejected: Callable[[int], object]) -> int:
    """The index of the node at fault. `is_rejected` tries the model's first so many nodes."""
    return bisect.bisect(range(1, node_count), False, key=lambda n: bool(is_rejected(n)))
