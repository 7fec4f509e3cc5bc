import contextlib
import functools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from iree_bench.base.errors import UserError
from iree_bench.formats.tflite.model import TfliteModel
from tests.support import tflite_models as models
from tests.support.pipeline import Pipeline


@pytest.fixture
def load(tmp_path):
    return functools.partial(Pipeline, TfliteModel, tmp_path)


@pytest.mark.parametrize(
    ("dtype", "element"), [("float32", "f32"), ("int8", "i8"), ("uint8", "ui8")]
)
def test_each_precision_is_verified_with_nothing_declared(load, dtype, element):
    model = load(models.classifier(dtype))
    assert model.types() == [[f"1x16x{element}"], [f"1x8x{element}"]]
    assert model.verdict() == "verified"


def test_int8_weights_with_float_activations(load):
    assert load(models.int8_weights_with_float_activations()).verdict() == "verified"


def test_a_dynamic_batch_goes_by_its_default(load):
    model = load(models.classifier("int8", dynamic_batch=True))
    assert model.types() == [["1x16xi8"], ["1x8xi8"]]
    assert model.verdict() == "verified"


def test_inputs_sets_a_dynamic_batch(load):
    model = load(models.classifier("int8", dynamic_batch=True), inputs=["5x16xi8"])
    assert model.types() == [["5x16xi8"], ["5x8xi8"]]
    assert model.verdict() == "verified"


def test_another_dynamic_dimension_must_be_fixed(load):
    with pytest.raises(UserError, match=r'Set inputs = \["1x\?xf32"\]'):
        load(models.any_width())
    assert load(models.any_width(), inputs=["1x9xf32"]).types() == [["1x9xf32"]] * 2


def test_a_bias_with_its_filters_axis_is_repaired(load):
    assert load(models.depthwise_with_misplaced_bias_axis()).verdict() == "verified"


def test_a_custom_operator_is_named_with_the_cut_that_avoids_it(load):
    contents = models.classifier(custom_tail=True)
    with pytest.raises(UserError, match=r'PoseDecoder(.|\n)*outputs = \["logits"\]'):
        load(contents)
    assert load(contents, outputs=["logits"]).verdict() == "verified"


def test_an_unknown_output_lists_the_tensors(load):
    with pytest.raises(UserError, match="scores, logits"):
        load(models.classifier(), outputs=["logit"])


def test_a_wrong_input_type_lists_the_real_one(load):
    with pytest.raises(UserError, match=r"takes: x \(1x16xi8\)"):
        load(models.classifier("int8"), inputs=["1x16xf32"])


def test_the_entry_function_chooses_a_signature(load):
    for wrong in (None, "main", "predict"):
        with pytest.raises(UserError, match="one of: encode, decode"):
            load(models.two_signatures(), entry_function=wrong)
    model = load(models.two_signatures(), entry_function="decode")
    assert [str(tensor) for tensor in model.model.signature.inputs] == ["in0 (7xf32)"]
    assert model.verdict() == "verified"


def test_token_ids_cover_their_table(load):
    model = load(models.embedding())
    assert model.verdict() == "verified"
    assert 30 < model.first_input().max() < 50


def test_the_import_holds_no_path(load):
    first, second = (load(models.classifier(), name).imported() for name in ("a", "b c.TFLITE"))
    assert first.read_bytes() == second.read_bytes()


def test_a_mistyped_import_flag_is_named(load):
    with pytest.raises(UserError, match="unrecognized arguments: --emit-debgu"):
        load(models.classifier()).imported(["--emit-debgu"])


def test_every_truncation_is_refused(load):
    contents = models.classifier()
    for length in range(8, len(contents) - 4, 7):
        with pytest.raises(UserError, match="truncated or damaged"):
            load(contents[:length])


def test_a_changed_byte_never_gives_a_traceback(load):
    contents = models.classifier("int8")

    @settings(max_examples=300)
    @given(st.integers(0, len(contents) - 1), st.integers(0, 255))
    def mutate(position, value):
        with contextlib.suppress(UserError):
            load(contents[:position] + bytes([value]) + contents[position + 1 :])

    mutate()
