"""What an estimate of cycles rests on, and each layer's share of an inference."""

from typing import Self

import msgspec

from iree_bench.tables.estimates import ERRORS, VALIDATED_LLVM


class Estimate(msgspec.Struct, omit_defaults=True):
    cpu: str
    llvm: str  # The version.
    error_percent: tuple[int, int] | None = None  # The range that was found against boards.
    clock_mhz: float | None = None

    @classmethod
    def of(cls, cpu: str, llvm: str, *, is_int8: bool) -> Self:
        is_validated = is_int8 and llvm.split(".")[0] == VALIDATED_LLVM
        return cls(cpu, llvm, ERRORS.get(cpu) if is_validated else None)

    def basis(self, metric: str) -> tuple[object, ...]:
        """Two values of the metric can be compared only if this is the same."""
        return self.cpu, self.llvm, self.clock_mhz if metric == "estimated_time" else None

    @property
    def caveat(self) -> str:
        clock = f" at {self.clock_mhz:g} MHz" if self.clock_mhz else ""
        origin = f"The cycles are an estimate, from LLVM {self.llvm}'s model of {self.cpu}{clock}."
        if not self.error_percent:
            return (
                f"{origin} It is unvalidated: only int8 code on {', '.join(ERRORS)}, with LLVM"
                f" {VALIDATED_LLVM}, was compared with boards."
            )
        low, high = self.error_percent
        return f"{origin} Against a real board, its error on int8 models was {low:+}% to {high:+}%."


class Layer(msgspec.Struct, omit_defaults=True, gc=False):
    name: str  # The source model's.
    instructions: int
    multiply_accumulates: int
    estimated_cycles: int | None = None
