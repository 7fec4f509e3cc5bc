"""IREE's tools call one function once. To make many calls, they call a second module.

That module has no kernels. It only passes buffers to the functions of the model's own module.
"""

from collections.abc import Sequence
from pathlib import Path

from iree_bench.base import files, process
from iree_bench.runtime.flatbuffer import Flatbuffer

# What IREE calls a module that has no name of its own, as none from Turbine has.
DEFAULT_MODULE = "module"
FLAGS = ["--compile-from=hal"]


def module_name(vmfb: Path) -> str:
    return Flatbuffer(vmfb.read_bytes()).module_name


def buffers(count: int) -> str:
    return ", ".join(["!hal.buffer_view"] * count)


def arguments(names: Sequence[str]) -> str:
    return ", ".join(f"{each}: {buffers(1)}" for each in names)


class Callee:
    """A function of the model's module."""

    def __init__(self, module: str, function: str, input_count: int, output_count: int) -> None:
        name = f"{module}.{function}"
        self._symbol = '@"{}"'.format("".join(f"\\{byte:02X}" for byte in name.encode()))
        self._type = f"({buffers(input_count)}) -> ({buffers(output_count)})"
        self._output_count = output_count

    @property
    def declaration(self) -> str:
        return f"util.func private {self._symbol}{self._type}"

    def call(self, result: str, operands: Sequence[str]) -> str:
        call = f"util.call {self._symbol}({', '.join(operands)}) : {self._type}"
        return f"{result}:{self._output_count} = {call}"


def source_of(body: Sequence[str]) -> str:
    return "\n".join(["module @iree_bench_caller {", *body, "}"])


def compile_caller(compiler: Path, source: str, output: Path) -> None:
    with files.replacing(output) as partial:
        partial.write_text(source)
        command: list[str | Path] = [compiler, "-", *FLAGS, "-o", f"{partial}.vmfb"]
        process.run(command, remedy="Use a later compiler.", reading=partial)
        Path(f"{partial}.vmfb").replace(partial)
