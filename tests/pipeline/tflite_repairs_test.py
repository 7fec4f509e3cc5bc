"""A TFLite repair is made wherever its operator is, or else the result says why it wasn't."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from iree_bench.base.errors import UserError
from iree_bench.formats.repairing import Repair, always
from iree_bench.formats.tflite.model import TfliteModel
from iree_bench.formats.tflite.repairs.table import REPAIRS
from operators.tflite_builder import Builder
from tests.support.pipeline import Pipeline

Op = schema.BuiltinOperator
SHAPE = [1, 2, 2, 16]


def pool(builder, x):
    """The converter drops its activation."""
    options = schema.Pool2DOptionsT(0, 1, 1, 1, 1, schema.ActivationFunctionType.RELU)
    return builder.operator(Op.MAX_POOL_2D, [x], builder.tensor("y", SHAPE), options)


def loop():
    """Applies the pool twice."""
    builder = Builder()

    def arguments():
        return [builder.tensor("count", [], "int32"), builder.tensor("x", SHAPE)]

    x, start = builder.tensor("input", SHAPE), builder.tensor("start", [], "int32", data=0)
    builder.operator(Op.WHILE, [start, x], -1, schema.WhileOptionsT(1, 2))
    builder.graph.operators[-1].outputs = outputs = arguments()
    builder.export([x], outputs[1:])
    builder.add_subgraph()
    given, limit = arguments(), builder.tensor("limit", [], "int32", data=2)
    more = builder.operator(Op.LESS, [given[0], limit], builder.tensor("more", [], "bool"))
    builder.export(given, [more])
    builder.add_subgraph()
    given, one = arguments(), builder.tensor("one", [], "int32", data=1)
    after = builder.tensor("after", [], "int32")
    builder.operator(Op.ADD, [given[0], one], after, schema.AddOptionsT())
    return builder.export(given, [after, pool(builder, given[1])])


def one_operator(name, inputs):
    builder = Builder()
    given = [builder.tensor(f"x{i}", x.shape, x.dtype.name) for i, x in enumerate(inputs)]
    y = builder.tensor("y", inputs[0].shape, inputs[0].dtype.name)
    return builder.export(given, [builder.operator(getattr(Op, name), given, y)])


def test_the_default_check_finds_that_log_softmax_needs_its_repair(tmp_path):
    contents = one_operator("LOG_SOFTMAX", [np.zeros((4, 16), np.float32)])
    assert Pipeline(TfliteModel, tmp_path, contents).verdict() == "verified"
    unrepaired = Pipeline(TfliteModel, tmp_path, contents, repairs=False)
    assert unrepaired.benchmark().check.verdict == "failed"


WHOLE = np.arange(1, 100, dtype=np.float32)
INTEGERS = [np.int32([47059986, -98, 1647315127, -7, 6]), np.int32([90, -35367779, 7, 2, -3])]


@pytest.mark.parametrize(
    ("name", "inputs"),
    [
        ("FLOOR_DIV", [WHOLE * 3, WHOLE]),
        ("FLOOR_DIV", INTEGERS),
        (
            "FLOOR_MOD",
            [
                np.append(WHOLE, np.float32([-5, 7, -1e-9])),
                np.append(WHOLE, np.float32([3, -2, 1])),
            ],
        ),
        ("FLOOR_MOD", INTEGERS),
        ("POW", [np.float32([-2, -2, -0.5, 0, 0, 3]), np.float32([4, 5, -3, 0, 2, 0.5])]),
        ("ROUND", [np.float32([-2.5, -1.5, -0.5, 0.49999997, 0.5, 1.5, 2.5, 2.51, 8388609])]),
    ],
)
def test_it_is_right_at_ties_and_on_large_or_negative_inputs(tmp_path, name, inputs):
    pipeline = Pipeline(TfliteModel, tmp_path, one_operator(name, inputs))
    pipeline.refer([inputs], pipeline.model.run([inputs]), atol=1e-6, rtol=1e-5 * (name == "POW"))
    assert pipeline.verdict() == "verified"


def test_an_operator_inside_a_loop_is_repaired(tmp_path):
    result = Pipeline(TfliteModel, tmp_path, loop()).benchmark()
    assert result.check.verdict == "verified", result.reason
    assert any(each.startswith("MAX_POOL_2D: its activation") for each in result.repairs)


def test_a_repair_that_declines_is_listed_with_its_reason(tmp_path, monkeypatch):
    declining = Repair(lambda node: node.require(False, "it is too large"), always)
    monkeypatch.setitem(REPAIRS, "MAX_POOL_2D", [declining])
    (pipeline := Pipeline(TfliteModel, tmp_path, loop())).imported()
    assert pipeline.model.repairs[-1] == (
        "MAX_POOL_2D: not repaired, so IREE may compute it wrongly, because it is too large"
    )


def test_a_refusal_says_why_the_repair_declined(tmp_path):
    builder, size = Builder(), 2000
    x, count = builder.tensor("x", [1, size]), builder.tensor("k", [], "int32", data=size)
    outputs = [builder.tensor("values", [1, size]), builder.tensor("at", [1, size], "int32")]
    builder.operator(Op.TOPK_V2, [x, count], -1)
    builder.graph.operators[-1].outputs = outputs
    with pytest.raises(UserError, match="can't be repaired, as it chooses .* more than 1,024"):
        Pipeline(TfliteModel, tmp_path, builder.export([x], outputs)).imported()


@pytest.mark.parametrize("broken", [Repair(lambda _: [][0], always), Repair(list, lambda _: [][0])])
def test_a_bug_in_a_repair_ends_the_import(tmp_path, monkeypatch, broken):
    monkeypatch.setitem(REPAIRS, "MAX_POOL_2D", [broken])
    with pytest.raises(UserError, match=r"\(MAX_POOL_2D\) crashed.*IndexError.*\n.*a bug in"):
        Pipeline(TfliteModel, tmp_path, loop()).imported()
