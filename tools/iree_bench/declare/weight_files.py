"""The files beside an ONNX model in which it keeps its weights."""

import mmap
import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from iree_bench.sources import sniffing
from iree_bench.tables.formats import SIDE_WEIGHTS_FORMAT

# How protobuf writes an entry of a tensor's external_data, up to the length of its value. This is
# read without onnx, which only the importer installs.
_LOCATION = re.compile(rb"\x0a\x08location\x12([\x01-\x7f]|[\x80-\xff][\x01-\x7f])")
_EXTERNAL_DATA_FIELD = 0x6A


def named_in(model: Path, given: Sequence[Path]) -> list[str]:
    """Their paths from the model's folder, but for those whose names are among the `given`."""
    if not model.is_file() or sniffing.by_contents(model) != SIDE_WEIGHTS_FORMAT:
        return []
    names = set()
    with model.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        for found in _LOCATION.finditer(data):
            length = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(found[1]))
            entry_length_bytes = 1 + (len(found[0]) + length > 0x7F)
            # Metadata has such entries too, in another field.
            if data[found.start() - entry_length_bytes - 1] == _EXTERNAL_DATA_FIELD:
                names.add(PurePosixPath(os.fsdecode(data[found.end() : found.end() + length])))
    return sorted(
        str(name)
        for name in names
        # The importer refuses a path that leaves the folder.
        if not (name.is_absolute() or ".." in name.parts or name.name in [x.name for x in given])
    )
