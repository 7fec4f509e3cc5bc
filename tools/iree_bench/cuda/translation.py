"""Translates a module of PTX to C, with a function for each of its functions."""

from collections.abc import Iterator

from iree_bench.base.errors import UserError
from iree_bench.cuda import ptx, statements
from iree_bench.cuda.names import Names, c_name
from iree_bench.cuda.ptx import Brace, Function, Instruction, Label, Registers, Variable

_INCLUDES = [f'#include "cuda/{name}.h"' for name in ("access", "arithmetic", "warps")]
# As many as tools/emulator/cuda/kernel.h has room for.
_MAX_PARAMETERS = 252


def opcodes(function: Function) -> set[str]:
    return {each.opcode for each in function.body if isinstance(each, Instruction)}


def _place_variables(function: Function, names: Names) -> None:
    for each in function.body:
        if isinstance(each, Variable) and each.space != "param":
            names.place(each)


def _body(function: Function, names: Names) -> Iterator[str]:
    """Instructions are counted once for each run of them that has no jump in or out."""
    uncounted = 0
    for each in function.body:
        match each:
            case Brace():
                yield each.value
            case Registers(type_, declared):
                yield f"{type_.storage} {', '.join(f'{names.declare(x)} = 0' for x in declared)};"
            case Variable("param", name, alignment, size):
                yield f"alignas({alignment}) u8 {names.declare(name)}[{size}];"
            case Label(name):
                yield f"instructions += {uncounted}; {c_name(name)}:;"
                uncounted = 0
            case Instruction(_, guard, opcode):
                row, uncounted = statements.row_of(opcode), uncounted + 1
                if row.jumps:
                    yield f"instructions += {uncounted};"
                    uncounted = 0
                try:
                    written = row.write(statements.Site(each, names))
                except (IndexError, ValueError):
                    raise ptx.unsupported(f"the operands of `{each.text}`") from None
                yield f"if ({names.bits(guard)}) {{ {written} }}" if guard else written
    yield f"instructions += {uncounted};"


def _signature(function: Function) -> str:
    given = [] if function.is_kernel else function.parameters
    parameters = ["Launch *launch", *(f"u8 *{c_name(each.name)}" for each in given)]
    return f"static void {c_name(function.name)}({', '.join(parameters)})"


def _definition(function: Function, names: Names) -> Iterator[str]:
    yield f"{_signature(function)} {{"
    yield "u64 instructions = 0, global_bytes = 0; bool carry = false;"
    for position, each in enumerate(function.parameters):
        name = names.declare(each.name)
        if function.is_kernel:
            yield f"u8 *{name} = (u8 *)&launch->parameters[{position}];"
    try:
        yield from _body(function, names)
    except UserError as error:
        raise UserError(f"{error.cause} {function.name} uses it.", error.remedy) from None
    yield "done: launch->instructions += instructions; launch->global_bytes += global_bytes; }"


def _description(kernel: Function, names: Names, waits: bool, max_shared_bytes: int) -> str:
    sizes = [each.size or 0 for each in kernel.parameters]
    if len(sizes) > _MAX_PARAMETERS or max(sizes, default=0) > 8:
        raise ptx.unsupported(f"parameters as large as those of {kernel.name}")
    fields = {
        "name": f'"{kernel.name}"',
        "run_thread": c_name(kernel.name),
        "waits": int(waits),
        "parameter_count": len(sizes),
        "parameter_sizes": f"(const u8[]){{{', '.join(map(str, sizes))}}}",
        "max_threads": kernel.max_threads or "UINT32_MAX",
        "static_shared_bytes": names.sizes["shared"],
        "max_shared_bytes": max_shared_bytes,
        "local_bytes": names.sizes["local"],
        "variables": "{variables, VARIABLES_SIZE}",
    }
    listed = ", ".join(f".{name} = {value}" for name, value in fields.items())
    return f'const Kernel {c_name(kernel.name)}_kernel asm("{kernel.name}") = {{{listed}}};'


def translate(module: ptx.Module, max_shared_bytes: int) -> str:
    """Every kernel has room for the variables of all the functions that it might call."""
    common, lines = Names(), [f"{_signature(each)};" for each in module.functions]
    callees = [each for each in module.functions if not each.is_kernel]
    dynamic = [each for each in module.variables if each.size is None]
    for variable in module.variables:
        if variable.size is not None:
            common.place(variable)
    for function in callees:
        common.declare(function.name)
        _place_variables(function, common)
    of_callees = {opcode for each in callees for opcode in opcodes(each)}

    for function in module.functions:
        names = common.copy()
        if function.is_kernel:
            _place_variables(function, names)
            for variable in dynamic:
                names.place(variable)
        lines += _definition(function, names)
        if function.is_kernel:
            waits = any(statements.row_of(each).waits for each in opcodes(function) | of_callees)
            lines.append(_description(function, names, waits, max_shared_bytes))

    contents = "".join(f"\\{byte:o}" for byte in common.variables)
    # It has room for a load that LLVM has widened past the end.
    variables = [
        f"enum {{ VARIABLES_SIZE = {len(common.variables)} }};",
        f'alignas(32) static u8 variables[VARIABLES_SIZE + 32] = "{contents}";',
    ]
    return "\n".join([*_INCLUDES, *variables, *lines, ""])
