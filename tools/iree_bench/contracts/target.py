"""The CPU that iree-compile's flags select."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Self

_FLAG = re.compile(r"--?iree-llvmcpu-target-([a-z-]+)[=\n](.*)")


class Target(NamedTuple):
    """In LLVM's terms."""

    triple: str
    cpu: str
    features: list[str]
    has_hard_float_abi: bool

    @classmethod
    def of(cls, flags: Sequence[str]) -> Self:
        """The last of each flag counts."""
        given = dict(_FLAG.findall("\n".join(flags)))
        features = [*filter(None, given.get("cpu-features", "").split(","))]
        return cls(given["triple"], given["cpu"], features, given.get("float-abi") == "hard")
