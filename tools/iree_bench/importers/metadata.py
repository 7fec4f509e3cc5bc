"""What an import leaves beside its MLIR."""

from pathlib import Path

import msgspec

from iree_bench.signature import Signature


class Metadata(msgspec.Struct):
    format: str
    importer: str
    source_sha256: str  # Of the unpacked model and its side files.
    signature: Signature

    @classmethod
    def read(cls, path: Path) -> "Metadata":
        return msgspec.json.decode(path.read_bytes(), type=cls)
