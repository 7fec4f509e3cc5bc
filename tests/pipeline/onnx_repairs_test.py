"""Each repair computes what its operator does. ONNX Runtime runs both, so many forms are quick."""

import numpy as np
import onnx_ir as ir
import pytest

from iree_bench.formats.onnx import operators, opsets, sessions
from iree_bench.formats.onnx.repairs.rewriter import Rewriter
from iree_bench.formats.repairing import Driver
from tests.support.onnx_nodes import FAMILIES, Draw


def run(model, inputs):
    session = sessions.start(model.SerializeToString(), optimized=False)
    names = [each.name for each in model.graph.input]
    return session.run(None, dict(zip(names, inputs, strict=True)))


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("family", FAMILIES)
def test_a_repair_equals_its_operator(tmp_path, family, seed):
    source, inputs = family(Draw(seed))
    model = opsets.normalized(ir.from_proto(source))
    model = opsets.upgraded(model, tmp_path) or model
    operator = operators.operator_name(model.graph[0])
    rewriter = Rewriter(model, Driver({operator}))
    assert any(each.startswith(f"{operator}: ") for each in rewriter.driver.applied)
    repaired = ir.to_proto(rewriter.rewritten())
    for node in repaired.graph.node:
        node.ClearField("name")
    for actual, expected in zip(run(repaired, inputs), run(source, inputs), strict=True):
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=2e-5)
        else:
            # ONNX Runtime's kernels for these rescale their own way.
            steps = int(operator.startswith("QLinear"))
            assert np.abs(actual.astype(int) - expected.astype(int)).max(initial=0) <= steps
