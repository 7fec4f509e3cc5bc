"""What went wrong, as data that one program can hand to another."""

from collections.abc import Sequence

import msgspec

from iree_bench.base.errors import UserError, raise_unless_repeatable
from iree_bench.contracts.parts import Node


class Fault(msgspec.Struct, frozen=True, omit_defaults=True):
    """An error that the same inputs would give again."""

    cause: str
    remedy: str = ""
    summary: Sequence[str] = ()  # Another program's own words, if the cause quotes any.
    node: Node | None = None  # The one that can't be compiled.
    is_unsupported: bool = False  # The model is sound, but can't be compiled or checked.
    is_of_flags: bool = False  # No model would compile with these flags.

    @classmethod
    def of(cls, error: UserError) -> "Fault":
        """Raises the error if it was a kill, a hang or a broken machine."""
        raise_unless_repeatable(error)
        if isinstance(error, FaultError):
            return error.fault
        return cls(error.cause, error.remedy, error.summary)

    def __str__(self) -> str:
        return str(FaultError(self))


class FaultError(UserError):
    def __init__(self, fault: Fault) -> None:
        super().__init__(fault.cause, fault.remedy)
        self.fault, self.summary = fault, fault.summary
