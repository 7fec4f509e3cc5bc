"""What the repairs of every format do when they can't be made."""

import contextlib
import dataclasses
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path

from iree_bench.base.errors import UserError, shorten
from iree_bench.contracts.parts import Node

MAX_UNROLLED = 1024
TOO_MANY_STEPS = f"it has more than {MAX_UNROLLED:,} steps"


class NotRepairable(Exception):  # noqa: N818
    """A repair declines on purpose. The message is the reason, as a clause about the node."""


@dataclasses.dataclass(frozen=True)
class Decline:
    """A node that is left as it is, though its repair was tried."""

    origin: int  # The index of the source's node that it comes from.
    operator: str
    reason: str
    may_be_miscompiled: bool = True


def summaries(applied: Iterable[str], declines: Iterable[Decline]) -> list[str]:
    """What a result lists: the repairs that were made, and those that were needed and weren't."""
    left = (
        f"{each.operator}: not repaired, so IREE may compute it wrongly, because {each.reason}"
        for each in declines
        if each.may_be_miscompiled
    )
    return [*applied, *dict.fromkeys(left)]


def with_reason(complaint: str, origin: int, declines: Iterable[Decline]) -> str:
    """Adds to the compiler's complaint about a node why its repair declined."""
    if not (reason := next((each.reason for each in declines if each.origin == origin), None)):
        return complaint
    return f"{complaint.rstrip('.') or 'it lacks this form'}. It can't be repaired, as {reason}"


@contextlib.contextmanager
def reporting_crashes(node: Node) -> Iterator[None]:
    """Ends the import if a repair raises anything else, since the node may be miscompiled."""
    try:
        yield
    except (NotRepairable, UserError, MemoryError, OSError):
        raise
    except Exception as error:
        frames, folder = traceback.extract_tb(error.__traceback__), Path(__file__).parent
        frame = [each for each in frames if Path(each.filename).is_relative_to(folder)][-1]
        raise UserError(
            f"The repair of the node {node} crashed in {Path(frame.filename).name}, line"
            f" {frame.lineno}: {type(error).__name__}: {shorten(error)}",
            "Unless the node is malformed, this is a bug in rules_iree_bench. To import the model"
            " as it is, use an iree_import with repairs = False.",
        ) from error
