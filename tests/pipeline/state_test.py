"""A model with state is checked on a stream, in which the module carries its own state."""

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from iree_bench.base import arrays
from iree_bench.base.errors import UserError
from iree_bench.check import manifest
from iree_bench.devices.device import Unlocked
from iree_bench.formats.mlir.model import MlirModel
from iree_bench.formats.onnx.model import OnnxModel
from iree_bench.formats.tflite import variables
from iree_bench.formats.tflite.model import TfliteModel
from iree_bench.harness import checking
from tests.support import stateful_models
from tests.support.pipeline import Pipeline

CELL = {"h_next": "h"}
TOTAL = """
func.func @f(%x: tensor<16xf32>, %total: tensor<16xf32>) -> (tensor<16xf32>, tensor<16xf32>) {
  %factor = arith.constant dense<FACTOR> : tensor<16xf32>
  %kept = arith.mulf %total, %factor : tensor<16xf32>
  %next = arith.addf %kept, %x : tensor<16xf32>
  return %total, %next : tensor<16xf32>, tensor<16xf32>
}"""


def checked(pipeline):
    """The check, and the module's own first output in each frame."""
    (folder := pipeline.folder / "outputs").mkdir(exist_ok=True)
    check = checking.check(Unlocked(folder), pipeline.run())
    cases = manifest.Reference.read(pipeline.files.reference).cases
    paths = [manifest.output_file(folder, number, 0) for number in range(len(cases))]
    return check, np.array([arrays.read_raw(path, cases[0].outputs[0].type) for path in paths])


def frames(pipeline, index=0):
    folder = pipeline.files.reference
    return [
        arrays.read_raw(manifest.input_file(folder, number, index), case.inputs[index].type)
        for number, case in enumerate(manifest.Reference.read(folder).cases)
    ]


def by_one_interpreter(contents, given):
    kernels = OpResolverType.BUILTIN_REF
    interpreter = Interpreter(model_content=contents, experimental_op_resolver_type=kernels)
    interpreter.allocate_tensors()
    for frame in given:
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], frame)
        interpreter.invoke()
        yield interpreter.get_tensor(interpreter.get_output_details()[0]["index"])


@pytest.mark.parametrize(
    ("contents", "atol"),
    [
        (stateful_models.sequence_lstm(), 1e-4),
        (stateful_models.sequence_lstm("int8", steps=1), 1),
        (stateful_models.sequence_rnn(), 1e-4),
        (stateful_models.running_total([1, 2, 3]), 0),
    ],
    ids=["lstm", "int8 lstm", "rnn", "variable"],
)
def test_a_tflite_module_follows_one_interpreter(tmp_path, contents, atol):
    pipeline = Pipeline(TfliteModel, tmp_path, contents).compile().refer()
    check, outputs = checked(pipeline)
    assert (check.verdict, check.stream) == ("verified", True), check.note
    assert check.input_count - check.wide_input_count == 20
    expected = np.array([*by_one_interpreter(contents, frames(pipeline))], float)
    np.testing.assert_allclose(outputs, expected, atol=atol)


def test_an_integer_lstms_gates_saturate_as_in_litert(tmp_path):
    """Such weights amplify every rounding error, so only the first two frames can be close."""
    contents = stateful_models.sequence_lstm("int8", steps=1, width=64, gain=30)
    pipeline = Pipeline(TfliteModel, tmp_path, contents).compile().refer(input_count=2)
    expected = np.array([*by_one_interpreter(contents, frames(pipeline))], float)
    np.testing.assert_allclose(checked(pipeline)[1], expected, atol=8)


def test_given_outputs_and_a_given_atol_leave_the_states_tolerance_alone(tmp_path):
    contents = stateful_models.sequence_lstm("int8", steps=1)
    given = np.random.default_rng(0).integers(-128, 128, (20, 1, 1, 10), np.int8)
    expected = [[each] for each in by_one_interpreter(contents, given)]
    pipeline = Pipeline(TfliteModel, tmp_path, contents).compile()
    check, _ = checked(pipeline.refer(given[:, np.newaxis], expected, atol=1))
    assert (check.verdict, check.reference) == ("verified", "expected_outputs")
    assert check.outputs[0].tolerance.atol == 1 < check.outputs[2].max_abs_error


def test_state_that_the_importer_misses_fails_the_check(tmp_path, monkeypatch):
    monkeypatch.setattr(variables, "expose", lambda graph: [])
    pipeline = Pipeline(TfliteModel, tmp_path, stateful_models.sequence_rnn()).compile().refer()
    assert "on input 1:" in checked(pipeline)[0].note


@pytest.fixture(scope="module")
def cell(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cell")
    return Pipeline(OnnxModel, folder, stateful_models.onnx_cell(), state=CELL).compile()


def test_declared_state_starts_from_zeros_and_is_fed_back(cell):
    check, outputs = checked(cell.refer())
    assert (check.verdict, check.input_count, check.wide_input_count) == ("verified", 24, 4)
    states = frames(cell)
    np.testing.assert_array_equal(states[0], 0)
    np.testing.assert_allclose(states[1:], outputs[:-1], atol=1e-4)


def test_a_few_real_frames_are_repeated(cell):
    given = np.random.default_rng(0).normal(size=(3, 1, 1, 16))
    check, _ = checked(cell.refer(given))
    assert (check.verdict, check.input_count) == ("verified", 21)


def test_a_short_stream_is_weak(cell):
    check = cell.refer().benchmark(input_count=5, deadline=0).check
    assert check.verdict == "weak"
    assert "only 5 frames ran" in check.note


def test_an_error_that_builds_up_fails(tmp_path):
    """In a single frame, from the reference's state, it is within the tolerance."""
    right, leaky = (
        Pipeline(MlirModel, tmp_path, TOTAL.replace("FACTOR", x), state={"output1": "input1"})
        for x in ("1.0", "0.9997")
    )
    ranges = [(0, (0.5, 1))]
    assert checked(right.compile().refer(input_ranges=ranges))[0].verdict == "cross-checked"
    right.files.vmfb = leaky.compile().files.vmfb
    assert checked(right)[0].verdict == "failed"


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"h": "h_next"}, r"'h', which is no output(.|\n)*y \(1x16xf32\), h_next"),
        ({"h_next": "hidden"}, "'hidden', which is no input"),
        ({"h_next": "h", "y": "h"}, "another output feeds too"),
    ],
)
def test_state_that_doesnt_fit_is_refused(tmp_path, state, message):
    with pytest.raises(UserError, match=message):
        Pipeline(OnnxModel, tmp_path, stateful_models.onnx_cell(), state=state)


def test_state_that_grows_is_refused(tmp_path):
    with pytest.raises(UserError, match="cache of a fixed size"):
        Pipeline(OnnxModel, tmp_path, stateful_models.onnx_cell(grows=True), state=CELL).refer()


def test_a_range_for_state_is_refused(cell):
    with pytest.raises(UserError, match="which is state"):
        cell.refer(input_ranges=[("h", (0, 1))])
