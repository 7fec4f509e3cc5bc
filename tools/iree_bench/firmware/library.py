"""Takes a model's MLIR to a static library, its header, and a program that runs it."""

import io
import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from iree.compiler import ir

from iree_bench.base import files, process
from iree_bench.base.errors import UserError, shorten
from iree_bench.base.signature import Signature
from iree_bench.compile import compiler
from iree_bench.compile.repairs import compile_repaired
from iree_bench.contracts.building import Library
from iree_bench.contracts.library import Call, Layout, Place
from iree_bench.contracts.model import Metadata
from iree_bench.contracts.target import Target
from iree_bench.firmware import arena, arithmetic, linking, sources, unrolling, weights
from iree_bench.firmware.steps import Inference, Step
from iree_bench.results.compile_report import CompileReport
from iree_bench.results.measurements import measured

_PHASE = "executable-targets"
# It isn't needed, and LLVM's dialect changes often.
_KERNEL_CODE = re.compile(r'^( +)"builtin.module"\(.*\n(?:\1[ ^].*\n|\n)*\1}.*\n', re.MULTILINE)


def _compile_to(phase: str, request: Library, mlir: Path, more: Sequence[str]) -> process.Finished:
    # Generic text changes least between releases, and bytecode loses a composite's resources.
    options = [f"--compile-to={phase}", "--mlir-print-op-generic", "--mlir-print-debuginfo", *more]
    return compiler.run(request.compiler, mlir, request.all_flags(), options)


def _parse(output: Path) -> Any:
    try:
        return ir.Module.parse(_KERNEL_CODE.sub("", output.read_text()))
    except ir.MLIRError as error:
        raise UserError(
            f"This compiler's IR can't be read by the pinned IREE: {shorten(error)}",
            "Use a compiler that is closer to the pinned one, or update rules_iree_bench.",
        ) from error


def _unroll(
    request: Library, signature: Signature, folder: Path, kernels: Path
) -> tuple[Inference, list[str]]:
    """It leaves IREE's object file at `kernels`, and also returns what it repaired."""
    linker = f"--iree-llvmcpu-embedded-linker-path={linking.keeping_linker(folder, kernels)}"
    translated = folder / f"{_PHASE}.mlir"

    def attempt(more: Sequence[str]) -> process.Finished:
        return _compile_to(_PHASE, request, request.mlir, [linker, *more])

    _, made = compile_repaired(attempt, request.all_flags(), translated, folder, request.repairs)
    module = _parse(translated)
    inference = unrolling.unroll(module, signature, weights.read(module, folder))
    rest = [f"--compile-from={_PHASE}", "--compile-to=hal", "--emit-mlir-bytecode", linker]
    compiler.run(request.compiler, translated, request.all_flags(), [*rest, f"-o={os.devnull}"])
    return inference, made.descriptions


def _calls(steps: Sequence[Step], products: Mapping[str, int]) -> list[Call]:
    """A layer's multiply-accumulates go with the last kernel that has its name."""
    owners = {name: step for step in steps for name in step.layers if step.is_dispatch}
    calls = []
    for step in steps:
        own = [name for name in step.layers if name in products and owners.get(name) is step]
        layer = next(iter([*own, *step.layers]), step.kernel)
        calls.append(Call(step.kernel, layer, sum(products[name] for name in own)))
    return calls


def _sizes(image: Any) -> dict[str, int]:
    """As the `size` program counts them, but with the code apart from the constants."""
    sizes = dict.fromkeys(["code", "constants", "data", "bss"], 0)
    for section in image.iter_sections():
        flags, kind = section["sh_flags"], "constants"
        if flags & SH_FLAGS.SHF_EXECINSTR:
            kind = "code"
        elif flags & SH_FLAGS.SHF_WRITE:
            kind = "bss" if section["sh_type"] == "SHT_NOBITS" else "data"
        sizes[kind] += section["sh_size"] if flags & SH_FLAGS.SHF_ALLOC else 0
    return sizes


def _layout(plan: arena.Plan, image: Any, products: Mapping[str, int]) -> Layout:
    table, sizes = image.get_section_by_name(".symtab"), _sizes(image)

    def address(name: str) -> int:
        found = table.get_symbol_by_name(name)  # A model may need no kernel at all.
        return int(found[0]["st_value"] & ~(image["e_machine"] == "EM_ARM")) if found else 0

    return Layout(
        arena_size=plan.size,
        data_size=sizes["data"] + sizes["bss"],
        inputs=[Place(each.offset, each.size) for each in plan.inference.inputs],
        outputs=[Place(each.offset, each.size) for each in plan.inference.outputs],
        calls=_calls(plan.inference.steps, products),
        code=(address("library_start"), address("library_end")),
        caller=address("call_kernel"),
    )


def _layers_by_kernel(calls: Sequence[Call]) -> dict[str, list[str]]:
    layers: dict[str, dict[str, None]] = {}
    for call in calls:
        layers.setdefault(call.kernel, {})[call.layer] = None
    return {kernel: [*names] for kernel, names in layers.items()}


def build(request: Library) -> CompileReport:
    metadata = files.read_json(request.metadata, Metadata)
    signature, started = metadata.signature, sum(os.times()[:4])
    if dynamic := [each for each in signature.outputs if not each.type.is_static]:
        raise unrolling.needs_runtime(f"its output {dynamic[0]} has a dynamic shape")
    with tempfile.TemporaryDirectory() as scratch, ir.Context(), ir.Location.unknown():
        folder = Path(scratch)
        inference, repairs = _unroll(request, signature, folder, kernels := folder / "kernels.o")
        plan = arena.plan(inference, metadata.state)
        constants, starts = sources.weights(plan)
        if max(len(constants), plan.size) > sources.MAX_BYTES:
            raise unrolling.needs_runtime("its weights or its buffers take 2 GiB or more")
        (folder / "weights.bin").write_bytes(constants)
        (folder / "tables.inc").write_text(sources.tables(request.prefix, plan, starts))
        linker = linking.Linker(
            folder, request.prefix, Target.of(request.all_flags()), request.builtins
        )
        entries = sources.entry_points(request.prefix, plan)
        archive = linker.archive(kernels, sources.kernels(plan), entries.values())
        image = linker.image(entries)
        seconds = sum(os.times()[:4]) - started
        lowered = folder / "input.mlir"
        _compile_to("input", request, request.imported, [f"-o={lowered}"])
        products = arithmetic.multiply_accumulates(_parse(lowered))

    layout = _layout(plan, elf := ELFFile(io.BytesIO(image)), products)
    files.write(request.archive, archive)
    files.write(request.header, sources.header(request.prefix, metadata, plan).encode())
    files.write(request.output, image)
    request.output.chmod(0o755)  # QEMU insists.
    files.write_json(request.layout, layout)
    files.write_json(request.layers, _layers_by_kernel(layout.calls))
    sizes = _sizes(elf)
    metrics = measured(
        flash=sizes["code"] + sizes["constants"] + sizes["data"],
        arena_size=plan.size,
        code_size=sizes["code"],
        constant_size=sizes["constants"],
        multiply_accumulates=sum(products.values()),
        dispatch_count=sum(step.is_dispatch for step in plan.inference.steps),
        compile_time=round(seconds * 1e9),
    )
    return CompileReport(compiler.compiler_version(request.compiler), metrics, repairs=repairs)
