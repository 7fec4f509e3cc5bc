"""An iree_device that is hardware, as bench_rules/private/hardware.bzl writes it."""

import os
import re
from typing import Literal

import msgspec

FLAGS = "--@rules_iree_bench//platforms:"

Cores = Literal["big", "little"] | tuple[int, ...]


class HardwareSettings(msgspec.Struct, frozen=True):
    kind: str = "host"
    hardware: str = "host"  # Its name on the command line.
    architecture: str | None = None
    address: str | None = None
    folder: str | None = None
    cores: Cores | None = None
    governor: str | None = None
    gpu_family: str | None = None
    gpu: str | None = None  # The user's choice among several.
    stall_seconds: float = 1800
    # Each end of the connection gives up on the other after this long without a word.
    silence_seconds: int = 30

    @property
    def address_variable(self) -> str:
        return "IREE_BENCH_ADDRESS_" + re.sub(r"[^A-Z0-9]", "_", self.hardware.upper())

    @property
    def how_to_address(self) -> str:
        return f"{FLAGS}address={self.hardware}=ADDRESS or {self.address_variable}"

    def given_address(self) -> str | None:
        return self.address or os.environ.get(self.address_variable) or None

    def given_gpu(self) -> str | None:
        return self.gpu or os.environ.get("IREE_BENCH_GPU") or None
