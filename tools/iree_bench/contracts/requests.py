"""A request is all that one stage is told: what to read, what to write and how."""

from pathlib import Path

import msgspec


class Request(msgspec.Struct, frozen=True, kw_only=True, tag=True, forbid_unknown_fields=True):
    """In JSON, its key "type" has the name of its class."""

    target: str = ""  # The label to name in errors.
    fault: Path | None = None  # Where to write a Fault, in place of printing it and failing.
