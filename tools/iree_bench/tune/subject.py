"""The module that is tuned and its benchmark, from bench_rules/private/declaration.bzl."""

from collections.abc import Iterable
from pathlib import Path

import msgspec


class Module(msgspec.Struct):
    """iree_module's attributes, but for `flags`."""

    src: str
    platform: str | None
    compiler: str | None
    dispatch_repeats: int


class Benchmark(msgspec.Struct):
    """iree_benchmark's."""

    compile_only: bool = False
    device: str | None = None
    driver: str | None = None
    flags: list[str] = []
    input_count: int | None = None
    threads: int | None = None


class Subject(msgspec.Struct):
    label: str  # The module's.
    model: str
    architecture: str
    compiler: str  # From the execution root.
    candidates: str  # The package in which to declare them.
    import_flags: list[str]
    mends: list[str]
    flags: list[str]
    module: Module
    benchmark: Benchmark = msgspec.field(default_factory=Benchmark)

    @classmethod
    def read(cls, parts: Iterable[Path]) -> "Subject":
        fields: dict[str, object] = {}
        for part in parts:
            fields |= msgspec.json.decode(part.read_bytes())
        return msgspec.convert(fields, cls)
