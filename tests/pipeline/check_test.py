"""The check can fail. The modules here are really compiled and run."""

import numpy as np
import pytest

from iree_bench.base.errors import UserError
from iree_bench.formats.mlir.model import MlirModel
from tests.support.pipeline import Pipeline

ABS_AND_SQRT = """
func.func @f(%x: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %a = math.absf %x : tensor<4xf32>
  %b = math.sqrt %x : tensor<4xf32>
  return %a, %b : tensor<4xf32>, tensor<4xf32>
}"""
DOUBLE_INT8 = """
func.func @f(%x: tensor<3xi8>) -> tensor<3xi8> {
  %y = arith.addi %x, %x : tensor<3xi8>
  return %y : tensor<3xi8>
}"""
ZEROS = """
func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = arith.subf %x, %x : tensor<4xf32>
  return %y : tensor<4xf32>
}"""
SQUARES, ROOTS = np.array([1.0, 4, 9, 16]), np.array([1.0, 2, 3, 4])


@pytest.fixture(scope="module")
def floats(tmp_path_factory):
    return Pipeline(MlirModel, tmp_path_factory.mktemp("floats"), ABS_AND_SQRT)


@pytest.fixture(scope="module")
def integers(tmp_path_factory):
    return Pipeline(MlirModel, tmp_path_factory.mktemp("integers"), DOUBLE_INT8)


@pytest.fixture(scope="module")
def zeros(tmp_path_factory):
    return Pipeline(MlirModel, tmp_path_factory.mktemp("zeros"), ZEROS)


def failure(model):
    result = model.benchmark()
    assert (result.status, result.check.verdict, result.metrics) == ("failed", "failed", {})
    return result


def test_expected_outputs_verify(floats):
    assert floats.refer([[SQUARES]], [[SQUARES, ROOTS]]).verdict() == "verified"


def test_a_wrong_second_output_fails(floats):
    result = failure(floats.refer([[SQUARES]], [[SQUARES, [1, 2, 3.01, 4]]]))
    assert [output.passed for output in result.check.outputs] == [True, False]
    assert "Output 1" in result.reason
    assert "At [2] it is 3.0, not 3.01" in result.reason


def test_a_wrong_last_case_fails(floats):
    expected = [[SQUARES, ROOTS], [SQUARES, ROOTS], [SQUARES, -ROOTS]]
    assert "on input 2" in failure(floats.refer([[SQUARES]] * 3, expected)).reason


def test_nan_fails_whatever_the_tolerance(floats):
    result = failure(floats.refer([[-SQUARES]], [[SQUARES, ROOTS]], atol=1e30))
    assert "it is nan" in result.reason
    assert result.check.max_abs_error is None


def test_nan_in_the_reference_asks_for_valid_inputs(floats):
    with pytest.raises(UserError, match="gives NaN in the output output1(.|\n)*input_ranges"):
        floats.refer()
    assert floats.refer(input_ranges=[(0, (0, 9))]).verdict() == "cross-checked"


def test_a_tolerance_applies_to_its_own_output(floats):
    off = [[SQUARES]], [[SQUARES, ROOTS + 0.1]]
    assert floats.refer(*off, atol=[0, 0.2]).verdict() == "verified"
    failure(floats.refer(*off, atol=[0.2, 0]))


def test_int8_may_be_one_step_off_and_no_more(integers):
    given = [[[10, -20, 60]]]
    check = integers.refer(given, [[[20, -41, 120]]]).benchmark().check
    assert (check.verdict, check.exact) == ("verified", False)
    assert "aren't exactly those of expected_outputs" in check.note
    assert failure(integers.refer(given, [[[20, -42, 120]]])).check.max_abs_error == 2


def test_int8_may_not_be_one_step_off_everywhere(integers):
    result = failure(integers.refer([[[10, -20, 60]]], [[[21, -39, 121]]]))
    assert "its mean error is -1" in result.reason


def test_an_exact_match_is_recorded_and_needs_no_tolerance(integers):
    check = integers.refer([[[10, -20, 60]]], [[[20, -40, 120]]]).benchmark().check
    assert (check.verdict, check.exact, check.note) == ("verified", True, None)
    assert check.outputs[0].tolerance.atol == 0


def test_int8_errors_dont_wrap_around(integers):
    assert failure(integers.refer([[[1, 2, -64]]], [[[2, 4, 127]]])).check.max_abs_error == 255


def test_a_reference_that_moves_less_than_its_tolerance_is_weak(integers):
    result = integers.refer(input_ranges=[(0, (5, 6))], atol=1).benchmark()
    assert (result.status, result.check.verdict) == ("ok", "weak")
    assert "input_data" in result.check.note


def test_only_the_cases_that_ran_make_a_check_strong(zeros):
    cases = [[np.zeros(4)], [SQUARES]], [[np.zeros(4)], [ROOTS]]
    assert zeros.refer(*cases, input_count=1).verdict() == "weak"
    assert zeros.refer(*cases).benchmark(input_count=1).check.verdict == "weak"
    failure(zeros.refer(*cases))


def test_an_rtol_that_admits_zeros_is_weak(zeros):
    assert zeros.refer([[SQUARES], [-SQUARES]], [[ROOTS], [-ROOTS]], rtol=1).verdict() == "weak"


def test_an_expected_value_that_overflows_is_refused(zeros):
    with pytest.raises(UserError, match="1e\\+300"):
        zeros.refer([[SQUARES]], [[np.full(4, 1e300)]])


def test_one_input_is_enough_to_be_strong(integers):
    check = integers.refer(input_count=1).benchmark().check
    assert (check.verdict, check.input_count) == ("cross-checked", 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"expected": [[SQUARES, ROOTS]]}, "no inputs to go with"),
        ({"given": [[SQUARES]] * 2, "expected": [[SQUARES, ROOTS]]}, "holds 1 cases"),
        ({"given": [[SQUARES]], "input_count": 2}, "at most 1"),
        ({"atol": [0.1]}, "atol lists 1 values, not 2"),
    ],
)
def test_settings_that_dont_fit_are_refused(floats, arguments, message):
    with pytest.raises(UserError, match=message):
        floats.refer(**arguments)


def test_a_match_that_is_mostly_saturated_fails(integers):
    given, expected = [[np.array([64, -64, 1])]], [[np.array([-128, -128, 2])]]
    assert integers.refer(given, expected, max_saturation=0.7).verdict() == "verified"
    result = integers.refer(given, expected, max_saturation=0.25).benchmark()
    assert (result.status, result.check.verdict, result.metrics) == ("failed", "failed", {})
    assert "is saturated: 67% of its values" in result.reason
