"""What a repair is, and the one driver that applies those of every format."""

import abc
import contextlib
import dataclasses
import traceback
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from iree_bench.base.errors import UserError, shorten
from iree_bench.contracts import parts

MAX_UNROLLED = 1024
TOO_MANY_STEPS = f"it has more than {MAX_UNROLLED:,} steps"


class NotRepairable(Exception):  # noqa: N818
    """A repair declines on purpose. The message is the reason, as a clause about the node."""


_V = TypeVar("_V", bound="Value")


def _binary(function: str, *, reflected: bool = False) -> Callable[[_V, Any], _V]:
    return lambda x, y: x.combine(function, *([y, x] if reflected else [x, y]))


class Value(abc.ABC):
    """A tensor of a graph that is being written. Arithmetic on it writes nodes."""

    __array_ufunc__ = None  # So that `array * value` comes here.
    __add__, __radd__ = _binary("add"), _binary("add", reflected=True)
    __sub__, __rsub__ = _binary("sub"), _binary("sub", reflected=True)
    __mul__, __rmul__ = _binary("mul"), _binary("mul", reflected=True)
    __truediv__, __rtruediv__ = _binary("div"), _binary("div", reflected=True)
    __lt__, __gt__ = _binary("less"), _binary("greater")

    @abc.abstractmethod
    def combine(self, function: str, /, *operands: Any) -> Self:
        """Writes one of the functions above, or of `formulas`. An operand may be a number."""


class Node(Generic[_V]):
    """A node that may need a repair."""

    operator: str
    given: Sequence[_V | None]  # Its inputs. None is one that it leaves out.

    def optional(self, position: int) -> _V | None:
        return self.given[position] if position < len(self.given) else None

    def __getitem__(self, position: int) -> _V:
        if (value := self.optional(position)) is None:
            raise NotRepairable(f"it leaves out its input {position}")
        return value

    @property
    def inputs(self) -> list[_V]:
        """Those that aren't left out."""
        return [each for each in self.given if each is not None]

    def require(self, condition: object, otherwise: str) -> None:
        """Declines to repair the node, for the reason `otherwise`, unless the condition holds."""
        if not condition:
            raise NotRepairable(otherwise)


def always(*_: Any, **__: Any) -> bool:
    return True


@dataclasses.dataclass(frozen=True)
class Repair:
    """Both functions take the node, and may raise NotRepairable."""

    build: Callable[..., Any]  # Gives the node's output, or a list of its outputs.
    # Whether IREE is known to refuse the node or to get it wrong. Any other node is repaired only
    # if the compiler refuses one of its operator, so that what works is left as it is.
    is_needed: Callable[..., object] = lambda *_, **__: False
    summary: str = "rewritten with other operators"
    nests: bool = False  # Whether it applies to what it writes itself, as to a loop in a loop.


@dataclasses.dataclass(frozen=True)
class Decline:
    """A node that is left as it is, though its repair was tried."""

    origin: int  # The index of the source's node that it comes from.
    operator: str
    reason: str
    may_be_miscompiled: bool


@contextlib.contextmanager
def reporting_crashes(node: parts.Node) -> Iterator[None]:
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


@dataclasses.dataclass
class Driver:
    """Chooses each node's repair, undoes one that declines, and notes what was done."""

    refused: Collection[str] = ()  # The operators of which IREE didn't take a node.
    # The source's node that is being written.
    origin: int = 0
    name: str = ""
    written: list[Any] = dataclasses.field(default_factory=list)  # The new graph's nodes so far.
    applied: dict[str, None] = dataclasses.field(default_factory=dict)
    declined: list[Decline] = dataclasses.field(default_factory=list)
    under_way: list[tuple[str, Repair]] = dataclasses.field(default_factory=list)

    def offer(
        self, operator: str, node: Any, repairs: Iterable[Repair], write: Callable[[Repair], object]
    ) -> bool:
        """Returns whether a repair was made. `write` builds one in the node's place."""
        declines = []
        with reporting_crashes(parts.Node(self.name or operator, operator)):
            for repair in repairs:
                # A node is as good as it gets once its own repair writes it.
                if (operator, repair) in self.under_way and not repair.nests:
                    continue
                is_needed = False
                try:
                    is_needed = bool(repair.is_needed(node))
                except NotRepairable as reason:  # It can't be told whether IREE gets it right.
                    declines.append(Decline(self.origin, operator, str(reason), True))
                try:
                    if is_needed or operator in self.refused:
                        self._make(operator, repair, write)
                        return True
                except NotRepairable as reason:
                    declines.append(Decline(self.origin, operator, str(reason), is_needed))
        self.declined += declines[:1]
        return False

    def _make(self, operator: str, repair: Repair, write: Callable[[Repair], object]) -> None:
        """Leaves no trace if the repair declines."""
        written, declined, applied = len(self.written), len(self.declined), dict(self.applied)
        self.under_way.append((operator, repair))
        try:
            write(repair)
        except NotRepairable:
            del self.written[written:], self.declined[declined:]
            self.applied = applied
            raise
        finally:
            self.under_way.pop()
        self.applied[f"{operator}: {repair.summary}"] = None

    def summaries(self) -> list[str]:
        """What a result lists: the repairs that were made, and those that were needed too."""
        left = (
            f"{each.operator}: not repaired, so IREE may compute it wrongly, because {each.reason}"
            for each in self.declined
            if each.may_be_miscompiled
        )
        return [*self.applied, *dict.fromkeys(left)]

    def with_reason(self, complaint: str, origin: int) -> str:
        """Adds to the compiler's complaint about a node why its repair declined."""
        if not (reason := next((x.reason for x in self.declined if x.origin == origin), None)):
            return complaint
        return f"{complaint.rstrip('.') or 'it lacks this form'}. It can't be repaired, as {reason}"
