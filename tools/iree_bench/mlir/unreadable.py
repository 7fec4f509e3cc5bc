"""Works out why MLIR's parser refused a file, since its own message seldom says."""

import collections
import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from iree_bench.base.errors import UserError, shorten
from iree_bench.tables.formats import MLIR_BYTECODE

_GET_AGAIN = "Download or export it again."
_STABLE_FORMATS = "Portable StableHLO, TFLite and ONNX stay readable by later releases."

_UNKNOWN_DIALECT = re.compile(r"Dialect \S+ not found|dialect \S+ is unknown|unregistered dialect")
_ADVICE_TO_DEVELOPERS = " If this is intended"
# What the parser and the verifier say of operators and attributes that have since changed.
_STALENESS = re.compile(
    r"is unknown|unregistered operation|requires attribute|invalid properties"
    r"|failed to satisfy constraint|invalid kind of attribute|op expected \d+ operands",
    re.IGNORECASE,
)
_NEWER = re.compile(r"newer (than|\w+ dialect version)")
_STRING_OR_COMMENT = re.compile(r'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+(?:"|\Z)|//.*')

_PRODUCER = re.compile(re.escape(MLIR_BYTECODE) + rb".([^\0]*)\0", re.DOTALL)
_SECTIONS_OF_ANY_FILE = {0, 1, 2, 3, 4}
_PROPERTIES_SECTION, _FIRST_VERSION_WITH_PROPERTIES = 8, 5
_IS_ALIGNED = 0x80


def producer_of(module: Any) -> str:
    """The name and version with which the MLIR that made this module signs its bytecode."""
    module.operation.write_bytecode(written := io.BytesIO())
    return _producer(written.getvalue())


def _producer(bytecode: bytes) -> str:
    header = _PRODUCER.match(bytecode)
    return shorten(header[1].decode(errors="replace")) if header else ""


def _varint(data: bytes, position: int) -> tuple[int, int]:
    """The number there, and the position after it. The first byte's lowest set bit is its size."""
    first = data[position]
    size = (first & -first).bit_length() or 9
    number = int.from_bytes(data[position : position + size], "little")
    return number >> min(size, 8), position + size


def _is_whole(bytecode: bytes) -> bool:
    """Whether its sections are all there, and end where the file does."""
    if not (header := _PRODUCER.match(bytecode)):
        return False
    missing, position = set(_SECTIONS_OF_ANY_FILE), header.end()
    if _varint(bytecode, len(MLIR_BYTECODE))[0] >= _FIRST_VERSION_WITH_PROPERTIES:
        missing.add(_PROPERTIES_SECTION)
    try:
        while position < len(bytecode):
            section = bytecode[position]
            size, position = _varint(bytecode, position + 1)
            if section & _IS_ALIGNED:
                alignment, position = _varint(bytecode, position)
                position += -position % max(alignment, 1)
            position += size
            missing.discard(section & ~_IS_ALIGNED)
    except IndexError:
        return False
    return position == len(bytecode) and not missing


def _age(producer: str, readers: Sequence[str]) -> str | None:
    """Whether a producer such as MLIR17.0.0git is older or newer than the reader of its kind."""

    def split(name: str) -> tuple[str, list[int]]:
        return re.split(r"\d", name)[0], [*map(int, re.findall(r"\d+", name))]

    kind, version = split(producer)
    own = dict(map(split, readers)).get(kind)
    if not own or not version or version == own:
        return None
    return "older" if version < own else "newer"


def _bytecode_fault(name: str, bytecode: bytes, said: str, readers: Sequence[str]) -> UserError:
    producer = _producer(bytecode)
    age = "newer" if _NEWER.search(said) else _age(producer, readers)
    as_text = f"Have the tool that wrote it save it as text, or export it again. {_STABLE_FORMATS}"
    if age == "newer":
        remedy = f"Export it as text, or for an older version. This importer is {readers[0]}."
        return UserError(f"{name} is bytecode from a newer version ({producer}): {said}", remedy)
    if age == "older":
        return UserError(
            f"{name} is bytecode from an older version ({producer}), whose operators have since"
            f" changed: {said}",
            as_text,
        )
    return UserError(
        f"{name} is whole, so it is bytecode from another build of MLIR ({producer}), or some of"
        f" its bytes have changed: {said}",
        f"Compare it with the original. {as_text}",
    )


def _ends_early(text: str, said: str) -> bool:
    """No one sign is enough: a typing mistake may be on the last line, or be a missing brace."""
    # Each string becomes one quote, so that no brace in it counts.
    code = _STRING_OR_COMMENT.sub(lambda found: found[0][0].strip("/"), text).rstrip()
    # The definitions of locations come last, and a typing mistake would leave one of them unused.
    if "location alias was never defined" in said:
        uses = collections.Counter(re.findall(r"#loc\w*", code))
        return all(uses[name] > 1 for name in re.findall(r"(#loc\w*) =", code))
    has_open_brace = code.count("{") > code.count("}")
    last_line = text.rstrip().rpartition("\n")[2]
    location = re.search(r":(\d+):(\d+):", said)
    if location and int(location[1]) > code.count("\n"):
        return has_open_brace or not code.endswith("}") or int(location[2]) >= len(last_line)
    return has_open_brace and (last_line.startswith(" ") or not code.endswith(("}", ")")))


def _text_fault(name: str, said: str) -> UserError:
    if _STALENESS.search(said):
        return UserError(
            f"{name} is stale MLIR, written for another version of a dialect, unless this is"
            f" a typing mistake: {said}",
            f"Export it again. {_STABLE_FORMATS}",
        )
    return UserError(
        f"{name} isn't valid MLIR: {said}",
        "Correct that line. If an old tool wrote the file, export it again with a current one.",
    )


def explain(
    name: str, mlir: Path, complaint: object, readers: Sequence[str], dialect_remedy: str
) -> UserError:
    """The error for a file that the parser refused with `complaint`.

    `readers` are the parser's own versions, spelled as bytecode names its producer.
    """
    data, said = mlir.read_bytes(), shorten(complaint).partition(_ADVICE_TO_DEVELOPERS)[0]
    is_bytecode = data.startswith(MLIR_BYTECODE)
    if is_bytecode and not _is_whole(data) and not _NEWER.search(said):
        return UserError(f"{name} is truncated: some of its bytecode is missing.", _GET_AGAIN)
    if not is_bytecode and _ends_early(data.decode(), said):
        return UserError(f"{name} is truncated: its text ends early ({said}).", _GET_AGAIN)
    if _UNKNOWN_DIALECT.search(said):
        return UserError(f"{name} uses a dialect that its importer lacks: {said}", dialect_remedy)
    return _bytecode_fault(name, data, said, readers) if is_bytecode else _text_fault(name, said)
