"""A library keeps its model's state in its arena."""

import subprocess

import numpy as np
import pytest

from iree_bench.firmware import linking
from iree_bench.formats.onnx.model import OnnxModel
from iree_bench.formats.tflite.model import TfliteModel
from tests.support import stateful_models, tflite_models
from tests.support.libraries import Library, medians

# It runs two streams of three frames, from an arena that starts with other values.
PROGRAM = """
#include "model.h"

static model_arena arena;

static void call(long number, long a, const void *b, long c) {
  __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
}

__attribute__((force_align_arg_pointer)) void _start(void) {
  int status = MODEL_INPUT0_IS_STATE || !MODEL_INPUT1_IS_STATE;
  for (int i = 0; i < MODEL_ARENA_SIZE; ++i) ((volatile uint8_t *)arena.bytes)[i] = 77;
  for (int frame = 0; frame < 6; ++frame) {
    if (frame % 3 == 0) status |= model_reset(&arena);
    for (int i = 0; i < MODEL_INPUT0_LENGTH; ++i) model_input0(&arena)[i] = 10;
    status |= model_run(&arena);
    call(1, 1, model_output0(&arena), MODEL_OUTPUT0_BYTES);
  }
  call(60, status, 0, 0);
}
"""


@pytest.mark.parametrize("initial", [[1, 2, 3], [5, 5, 5]])
def test_a_c_program_resets_and_streams(tmp_path, initial):
    built = Library(TfliteModel, tmp_path, stateful_models.running_total(initial)).build("x86_64")
    (source := tmp_path / "main.c").write_text(PROGRAM)
    options = ["--target=x86_64-linux", "-ffreestanding", "-Wall", "-Werror", f"-I{built.folder}"]
    subprocess.check_call([linking.zig(), "clang", *options, "-c", source, "-o", tmp_path / "m.o"])
    subprocess.check_call([linking.zig(), "ld.lld", "m.o", built.compiled.archive], cwd=tmp_path)
    qemu = built.emulated_run().emulator.qemu
    printed = subprocess.check_output([qemu, "-cpu", "max", tmp_path / "a.out"])
    totals = np.add.outer([0, 10, 20] * 2, initial)
    np.testing.assert_array_equal(np.frombuffer(printed, np.float32), -totals.ravel())


def test_a_fused_lstm_streams_and_scores_each_sample_from_its_initial_state(tmp_path):
    built = Library(TfliteModel, tmp_path, stateful_models.sequence_lstm(steps=1))
    built.build("cortex_m4", "speed")
    samples = np.random.default_rng(0).normal(size=(30, 1, 10)).astype(np.float32)
    labels = [built.model.run([[x[np.newaxis]]])[0][0].argmax() for x in samples]
    outcome = built.emulate(**built.with_dataset(samples, labels))
    assert (outcome.check.verdict, outcome.check.input_count) == ("verified", 24)
    assert medians(outcome)["accuracy"] == medians(outcome)["reference_accuracy"] == 1


def test_declared_state_is_kept_and_counted(tmp_path):
    contents = stateful_models.onnx_cell()
    built = Library(OnnxModel, tmp_path, contents, state={"h_next": "h"}).build("riscv32_imc")
    outcome, layout = built.emulate(), built.program()[0].layout
    assert (outcome.check.verdict, outcome.check.stream) == ("verified", True)
    kept = layout.inputs[0]
    assert medians(outcome)["ram"] > layout.arena_size >= kept.offset + kept.size


def test_a_library_that_forgets_its_state_fails(tmp_path):
    contents = stateful_models.onnx_cell()
    built = Library(OnnxModel, tmp_path, contents, state={"h_next": "h"}).build()
    built.compiled.output.write_bytes(
        Library(OnnxModel, tmp_path, contents).build().compiled.output.read_bytes()
    )
    assert built.emulate().check.verdict == "failed"


def test_the_header_has_each_scale_though_the_names_are_the_same(tmp_path):
    built = Library(TfliteModel, tmp_path, tflite_models.requantizer("same")).build()
    header = built.compiled.header.read_text()
    assert "MODEL_INPUT0_SCALE 5.000000000e-01f" in header
    assert "MODEL_OUTPUT0_SCALE 2.000000000e+00f" in header
