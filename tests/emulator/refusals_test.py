import os
import struct

import numpy as np
import pytest

from iree_bench.base.errors import UserError
from iree_bench.emulator import qemu
from tests.support.emulated import ADD_1365, MATMUL, Emulated

RV64 = "riscv64", "generic-rv64"
THREE_GIB = """
func.func @f(%x: tensor<f32>) -> tensor<1xf32> {
  %all = stablehlo.broadcast_in_dim %x, dims = [] : (tensor<f32>) -> tensor<805306368xf32>
  %kept = util.optimization_barrier %all : tensor<805306368xf32>
  %one = tensor.extract_slice %kept[0] [1] [1] : tensor<805306368xf32> to tensor<1xf32>
  return %one : tensor<1xf32>
}"""


def refusal(model, **kwargs):
    with pytest.raises(UserError) as caught:
        model.emulate(**kwargs)
    assert caught.value.repeatable
    return str(caught.value)


def test_a_vlen_that_is_too_small_is_caught(tmp_path, monkeypatch):
    platform = Emulated(tmp_path, ADD_1365, (*RV64, "+m,+f,+d,+c,+v,+zvl128b"))
    model = Emulated(tmp_path, MATMUL, "riscv64")
    message = refusal(model, platform_sample=platform.files.vmfb)
    assert "assumes a VLEN of at least 512, and the CPU has 128" in message

    # It doesn't trap, so without that guard only the check would stand in the way.
    monkeypatch.setattr(qemu, "check_vector_length", lambda *_: None)
    assert model.emulate(platform_sample=platform.files.vmfb).check.verdict == "failed"


@pytest.mark.parametrize(
    ("has", "uses", "extension"),
    [
        ("+m,+f,+d", "+m,+f,+d,+v", "V, or a Zve or Zv extension"),
        ("+m,+f,+d", "+m,+f,+d,+c", "C or Zcb"),
        ("+m", "+m,+f", "F"),
    ],
)
def test_an_illegal_instruction_names_its_dispatch_and_extension(tmp_path, has, uses, extension):
    platform = Emulated(tmp_path, ADD_1365, (*RV64, has))
    message = refusal(
        Emulated(tmp_path, MATMUL, (*RV64, uses)), platform_sample=platform.files.vmfb
    )
    assert f"likely from {extension}" in message
    # Compressed instructions are met as soon as the library is asked for its kernels.
    assert message.startswith("the loader" if "+c" in uses else "f_dispatch_0_matmul_64x128x32_f32")


def test_a_jump_to_a_compressed_instruction_names_the_extension(tmp_path):
    message = refusal(
        Emulated(tmp_path, MATMUL, "riscv64"), qemu_cpu="rv64,c=false,v=true,vlen=512"
    )
    assert "likely from C" in message


def test_an_illegal_instruction_on_x86(tmp_path):
    message = refusal(Emulated(tmp_path, MATMUL, ("x86_64", "x86-64-v4", "")))
    assert "f_dispatch_0_matmul" in message
    assert "likely from AVX-512" in message


def test_a_module_past_the_arena(tmp_path):
    one = [[np.float32(1)]]
    model = Emulated(tmp_path, THREE_GIB, "riscv64", given=one, expected=[[[1]]])
    assert "more than the emulator's 2 GiB" in refusal(model)
    os.truncate(model.files.vmfb, 3 << 30)
    assert "more than the emulator's 2 GiB" in refusal(model)


def test_an_unknown_kernel_abi(tmp_path):
    model = Emulated(tmp_path, ADD_1365, ("riscv32", "generic-rv32", "+m"))
    # The library's query begins by comparing the version that is asked for: addi a0, a0, -6.
    model.edit(struct.pack("<I", 0xFFA50513), struct.pack("<I", 0xFF950513))
    assert "its kernel ABI isn't version 6" in refusal(model)


def test_a_module_for_another_architecture(tmp_path):
    message = refusal(Emulated(tmp_path, ADD_1365, "arm64"), architecture="riscv64")
    assert "is for aarch64, and its platform is riscv64" in message


def test_a_cpu_that_qemu_lacks(tmp_path):
    message = refusal(Emulated(tmp_path, ADD_1365, "riscv64"), qemu_cpu="rv65")
    assert "QEMU can't be the CPU rv65" in message


def test_a_mistyped_run_flag(tmp_path):
    model = Emulated(tmp_path, ADD_1365, "arm64")
    assert "'task_spin' not recognized" in refusal(model, flags=["--task_spin=1"])
    assert "Did you mean --benchmark_min_time" in refusal(model, flags=["--benchmark_min_tim=1x"])


def test_a_sysroot_without_a_loader(tmp_path):
    model = Emulated(tmp_path, ADD_1365, "arm64")
    assert "no dynamic loader" in refusal(model, own_runtime=True, sysroot=[tmp_path])
