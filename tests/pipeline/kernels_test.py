"""The dumps of a module's kernels."""

import zipfile

import capstone
import pytest
from elftools.elf.elffile import ELFFile
from hypothesis import given
from hypothesis import strategies as st

from iree_bench.base import files, process
from iree_bench.contracts.kernels import INDEX, Index
from iree_bench.kernels import dump, listings
from tests.support.pipeline import COMPILER, CPU

MATMUL = """func.func @"my-model"(%a: tensor<64x64xTYPE>, %b: tensor<64x64xTYPE>)
    -> tensor<64x64xf32> {
  %zero = arith.constant dense<0.0> : tensor<64x64xf32>
  %c = linalg.matmul ins(%a, %b : tensor<64x64xTYPE>, tensor<64x64xTYPE>)
      outs(%zero : tensor<64x64xf32>) -> tensor<64x64xf32>
  return %c : tensor<64x64xf32>
}"""
TARGET = "--iree-llvmcpu-target-"


def riscv(bits, abi, features):
    return [
        *CPU,
        f"{TARGET}triple=riscv{bits}",
        f"{TARGET}abi={abi}",
        f"{TARGET}cpu-features={features}",
    ]


RV64 = riscv(64, "lp64d", "+m,+a,+f,+d,+c,+v")


def dumped(folder, flags, element="f32", source=MATMUL):
    (folder / "m.mlir").write_text(source.replace("TYPE", element))
    dump.write(COMPILER, folder / "m.mlir", flags, folder / "kernels")
    ((name, code),) = files.read_json(folder / "kernels" / INDEX, Index).items()
    assert name.startswith("my-model_dispatch_0_")
    assert "linalg." in (folder / "kernels" / code.mlir).read_text()
    return code, (folder / "kernels" / code.assembly).read_text() if code.assembly else None


@pytest.mark.parametrize(
    ("flags", "mnemonic"),
    [
        ([*CPU, f"{TARGET}triple=x86_64", f"{TARGET}cpu=x86-64-v4"], "vfmadd231ps"),
        ([*CPU, f"{TARGET}triple=aarch64", f"{TARGET}cpu=generic"], "fmla"),
        (RV64, "vfmacc.vf"),
        (riscv(32, "ilp32", "+m,+f,+c"), "fmadd.s"),
        (["--iree-hal-target-device=cuda", "--iree-cuda-target=sm_80"], "fma.rn.f32"),
        (["--iree-hal-target-device=vulkan"], "spirv.GL.Fma"),
    ],
)
def test_each_backend_gives_tiles_and_assembly(tmp_path, flags, mnemonic):
    code, assembly = dumped(tmp_path, flags)
    assert code.note is None
    assert code.configuration[0].startswith("pipeline = ")
    assert any(line.startswith("linalg.") and "[" in line for line in code.configuration)
    assert code.instruction_mix[mnemonic] == assembly.count(mnemonic) > 0


def test_vmvx_has_no_assembly(tmp_path):
    code, assembly = dumped(tmp_path, [CPU[0], "--iree-hal-local-target-device-backends=vmvx"])
    assert (assembly, code.note) == (None, "This backend gives no assembly.")


def test_the_assembly_is_that_of_the_module_itself(tmp_path):
    _, assembly = dumped(
        tmp_path, flags := [*CPU, f"{TARGET}triple=x86_64", f"{TARGET}cpu=x86-64-v3"]
    )
    process.run([COMPILER, tmp_path / "m.mlir", *flags, "-o", tmp_path / "m.vmfb"], remedy="")
    with zipfile.ZipFile(tmp_path / "m.vmfb") as module:
        (library,) = (name for name in module.namelist() if name.endswith(".so"))
        text = ELFFile(module.open(library)).get_section_by_name(".text").data()
    linked = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64).disasm_lite(text, 0)
    shown = [line.split()[0] for line in assembly.splitlines() if line.startswith("\t")]
    assert " ".join(shown) in " ".join(mnemonic for _, _, mnemonic, _ in linked)


def test_branches_have_labels_and_calls_have_names(tmp_path):
    _, assembly = dumped(tmp_path, RV64, element="f16")
    assert "# __extendhfsf2" in assembly
    assert ".L0:\n" in assembly
    assert " .L0\n" in assembly
    assert ", e32, " in assembly


def test_what_the_disassembler_lacks_comes_from_the_listing(tmp_path):
    half = MATMUL.replace("f32", "f16")
    flags = [*CPU, f"{TARGET}triple=x86_64", f"{TARGET}cpu=sapphirerapids"]
    code, assembly = dumped(tmp_path, flags, "f16", half)
    assert "the compiler's own listing" in code.note
    assert any(mnemonic.endswith("ph") for mnemonic in code.instruction_mix)
    assert ".loc" not in assembly


NESTED = st.recursive(
    st.sampled_from(["a = [1, 2]", "(d0) -> (d0)", ""]),
    lambda x: st.builds("#b<{}>, {}".format, x, x),
)


@given(NESTED)
def test_a_configuration_is_read_to_its_own_bracket(text):
    line = f"%0 = linalg.fill {{lowering_config = #iree_cpu.config<{text}>}} outs(%1 : tensor<f32>)"
    assert [*listings.configuration(line)] == [f"linalg.fill: {text}"]
