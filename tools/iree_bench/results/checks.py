"""The verdict of a check, and the tolerances that it used."""

from typing import Literal

import msgspec

Verdict = Literal["verified", "cross-checked", "weak", "failed"]


class Tolerance(msgspec.Struct, frozen=True, omit_defaults=True):
    """Each error may reach atol + rtol * |expected|."""

    atol: float
    rtol: float
    rms: float | None = None  # A limit on the root mean square of what atol has to cover.
    bias: float | None = None  # A limit on the mean of the signed errors.
    channel_bias: float | None = None  # The same for each index of the last axis.
    gain: float | None = None  # A limit on the part of the errors that grows with the values.


class OutputCheck(msgspec.Struct, omit_defaults=True):
    name: str
    passed: bool
    # Whether no constant answer could pass. The stored key is that of format version 1.
    input_dependent: bool = msgspec.field(name="telling")
    max_abs_error: float | None
    tolerance: Tolerance
    wide_tolerance: Tolerance | None = None  # For the wide inputs.
    weak: bool = False  # Whether a constant answer could pass, or one that is a tenth out.


class Mismatch(msgspec.Struct, frozen=True):
    """How one output fails."""

    cause: str
    input: int = 0  # The number of the first input that shows it.
    is_on_average: bool = False  # Whether each value is within atol and rtol all the same.


class Check(msgspec.Struct, omit_defaults=True):
    verdict: Verdict
    max_abs_error: float | None  # None for NaN, an infinity or a wrong size.
    note: str | None = None
    reference: str | None = None
    input_count: int | None = None
    outputs: list[OutputCheck] = []
    exact: bool | None = None  # Whether every output equals that of `reference`, bit for bit.
    wide_input_count: int = 0  # They are among `input_count`.
    stream: bool = False  # Whether the module carried its state from each input to the next.
    mismatches: list[Mismatch] = []  # The first few, if it failed.
