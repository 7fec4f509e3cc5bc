"""A model's entry function and its tensors' types."""

import re
from collections.abc import Sequence

import msgspec

from iree_bench.base.errors import UserError, listing

# IREE's name for each element type, and numpy's.
ELEMENTS = {
    "i1": "bool",
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"ui{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "bf16": "bfloat16",
    **{
        f"f8{kind}": f"float8_{kind.lower()}" for kind in ("E4M3FN", "E4M3FNUZ", "E5M2", "E5M2FNUZ")
    },
}


class TensorType(msgspec.Struct, frozen=True):
    shape: tuple[int | None, ...]  # None is a dynamic dimension.
    element: str

    @classmethod
    def parse(cls, text: str) -> "TensorType":
        """Reads IREE's notation, such as 1x?x3xf32."""
        match = re.fullmatch(r"((?:(?:[0-9]{1,18}|\?)x)*)(?:s(?=i))?(\w+)", text.strip())
        if not match or match[2] not in ELEMENTS:
            raise UserError(
                f"{text!r} isn't a supported tensor type.",
                f"A type is written like 1x128xi32, and ends in one of: {' '.join(ELEMENTS)}.",
            )
        sizes = match[1].split("x")[:-1]
        return cls(tuple(None if size == "?" else int(size) for size in sizes), match[2])

    def __str__(self) -> str:
        return "x".join(
            [*("?" if size is None else str(size) for size in self.shape), self.element]
        )

    @property
    def is_static(self) -> bool:
        return None not in self.shape

    @property
    def static_shape(self) -> tuple[int, ...]:
        assert self.is_static, self
        return tuple(size or 0 for size in self.shape)

    def sized(self, size: int) -> "TensorType":
        """With this size for each dynamic dimension."""
        return TensorType(tuple(size if x is None else x for x in self.shape), self.element)

    def admits(self, shape: Sequence[int | None]) -> bool:
        return len(shape) == len(self.shape) and all(
            own in (None, size) for own, size in zip(self.shape, shape, strict=True)
        )


class Tensor(msgspec.Struct, frozen=True):
    name: str
    type: TensorType

    @classmethod
    def from_numpy(cls, name: str, shape: Sequence[int | None], dtype: str) -> "Tensor":
        element = next((ours for ours, theirs in ELEMENTS.items() if theirs == dtype), None)
        if element is None:
            raise UserError(
                f"{name} holds {dtype}, which can't be fed to or read from a module.",
                "Export the model with numbers as its inputs and outputs, or cut it with outputs.",
            )
        return cls(name, TensorType(tuple(shape), element))

    @classmethod
    def from_mlir(cls, name: str, type_: str) -> "Tensor":
        if torch := re.fullmatch(r"!torch\.vtensor<\[(.*)\],(\w+)>", type_):
            type_ = f"tensor<{'x'.join(filter(None, [*torch[1].split(','), torch[2]]))}>"
        if not type_.startswith("tensor<"):
            raise UserError(
                f"{name} is {type_}, and only tensors can be checked.",
                "Make it a tensor. A scalar is one of rank 0, such as tensor<f32>.",
            )
        return cls(name, TensorType.parse(type_[len("tensor<") : -1]))

    def __str__(self) -> str:
        return f"{self.name} ({self.type})"


def mlir_tensors(types: Sequence[object], prefix: str) -> list[Tensor]:
    """An MLIR function's arguments or results, which have no names of their own."""
    return [Tensor.from_mlir(f"{prefix}{index}", str(type_)) for index, type_ in enumerate(types)]


class Signature(msgspec.Struct, frozen=True):
    function: str
    inputs: list[Tensor]
    outputs: list[Tensor]


def choose_function(
    declared: str | None, exported: Sequence[str], others: Sequence[str] = ()
) -> str:
    """The entry function: the declared one, the only one, or the one with the usual name.

    `others` names what else the file holds.
    """
    if not exported:
        raise UserError(
            f"The model exports no function. All that it has is: {listing(others)}.",
            "Export it again, with a public function whose input types are given.",
        )
    if declared is None and len(exported) == 1:
        return exported[0]
    for name in [declared] if declared else ["main", "serving_default"]:
        if name in exported:
            return name
    cause = f"has no function {declared!r}" if declared else "has several functions"
    raise UserError(f"The model {cause}.", f"Set entry_function to one of: {listing(exported)}.")


def with_batch_of_one(found: Sequence[Tensor]) -> list[Tensor]:
    """The default for a first dimension that the file leaves open."""
    return [
        Tensor(each.name, TensorType((1, *each.type.shape[1:]), each.type.element))
        if each.type.shape[:1] == (None,)
        else each
        for each in found
    ]


def fix_inputs(
    found: Sequence[Tensor], declared: Sequence[str], *, can_be_dynamic: bool = False
) -> list[Tensor]:
    """The file's inputs with the declared types, which must fit them.

    A dimension stays dynamic only if the format allows that, and a declared type has a ? for it.
    """
    exists = f"The model takes: {listing(found)}."
    if declared and len(declared) != len(found):
        raise UserError(f"inputs lists {len(declared)} types, not {len(found)}.", exists)
    types = [TensorType.parse(text) for text in declared] or [tensor.type for tensor in found]
    for tensor, type_ in zip(found, types, strict=True):
        if type_.element != tensor.type.element or not tensor.type.admits(type_.shape):
            raise UserError(f"inputs gives {type_} for {tensor}.", f"Correct it. {exists}")
        if not (type_.is_static or (declared and can_be_dynamic)):
            template = ", ".join(f'"{each}"' for each in types)
            keep = " A ? that you leave stays dynamic." * can_be_dynamic
            raise UserError(
                f"The input {tensor} has a dynamic dimension.",
                f"Set inputs = [{template}], with a size for each ?.{keep}",
            )
    return [Tensor(tensor.name, type_) for tensor, type_ in zip(found, types, strict=True)]
