"""JAX and StableHLO."""

import codecs

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from iree_bench.base.errors import UserError
from iree_bench.formats.xla.jax import JaxModel
from iree_bench.formats.xla.stablehlo import StablehloModel
from tests.support.pipeline import Pipeline

WEIGHTS = np.random.default_rng(0).normal(size=(16, 8)).astype(np.float32)
SCRIPT = """
import jax, numpy as np

def network():
    weights = np.load("weights/w.npy") + np.random.normal(size=8).astype("f4")
    return lambda x, unused: {"y": jax.nn.gelu(x @ weights, approximate=False)}, (np.ones((2, 16), "f4"), np.int32(1))
"""  # noqa: E501
TWO_FUNCTIONS = """
func.func @main(%x: tensor<4xi64>) -> tensor<4xi64> {
  %y = stablehlo.add %x, %x : tensor<4xi64>
  return %y : tensor<4xi64>
}
func.func @forward(%x: tensor<4xi64>) -> tensor<4xi64> {
  %y = call @main(%x) : (tensor<4xi64>) -> tensor<4xi64>
  %z = stablehlo.negate %y : tensor<4xi64>
  return %z : tensor<4xi64>
}"""


def exported(shape="2,16"):
    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape(shape), "f4")
    return jax.export.export(jax.jit(lambda x: jnp.tanh(x @ WEIGHTS)))(spec)


def test_a_script_with_a_side_file(tmp_path):
    (tmp_path / "weights").mkdir()
    np.save(weights := tmp_path / "weights/w.npy", WEIGHTS)
    (src := tmp_path / "net.py").write_text(SCRIPT)
    first, second = (Pipeline(JaxModel, tmp_path, src, data=[weights]) for _ in range(2))
    assert first.types() == [["2x16xf32", "i32"], ["2x8xf32"]]
    assert first.imported().read_bytes() == second.imported().read_bytes()
    assert first.verdict() == "verified"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def f():\n  return 1 / 0", "m.py:2 raised ZeroDivisionError"),
        ("import flax", "ModuleNotFoundError.*\nIt can import its framework"),
        ("def f(:", "raised SyntaxError"),
        ("def f(): return 3", r"f\(\) in m.py returned int"),
        ("class Net: pass\ndef f(x): pass", "exports no function. All that it has is: Net, f"),
        ("def f(): pass\ndef g(): pass", "one of: f, g"),
    ],
)
def test_a_bad_script(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        Pipeline(JaxModel, tmp_path, text, "m.py")


def test_an_export_with_a_symbolic_batch(tmp_path):
    data = bytes(exported("b,16").serialize())
    with pytest.raises(UserError, match=r'Set inputs = \["\?x16xf32"\]'):
        Pipeline(JaxModel, tmp_path, data)
    pipeline = Pipeline(JaxModel, tmp_path, data, inputs=["5x16xf32"])
    assert pipeline.types() == [["5x16xf32"], ["5x8xf32"]]
    assert pipeline.verdict() == "verified"
    with pytest.raises(UserError, match="truncated or damaged"):
        Pipeline(JaxModel, tmp_path, data[:200])


def test_stablehlo_as_a_portable_artifact_and_as_text(tmp_path):
    model = exported()
    windows_text = codecs.BOM_UTF8 + model.mlir_module().replace("\n", "\r\n").encode()
    portable, text, clean = (
        Pipeline(StablehloModel, tmp_path, data)
        for data in (model.mlir_module_serialized, windows_text, model.mlir_module())
    )
    assert clean.imported().read_bytes() == text.imported().read_bytes()
    assert clean.model.metadata() == text.model.metadata()
    assert portable.types() == text.types()
    assert b"jax_test" not in portable.imported().read_bytes()
    assert portable.verdict() == "verified"


def test_an_entry_that_isnt_main(tmp_path):
    pipeline = Pipeline(StablehloModel, tmp_path, TWO_FUNCTIONS, entry_function="forward")
    assert pipeline.model.run([[np.full(4, 1 << 40)]])[0][0].tolist() == [-1 << 41] * 4
    assert pipeline.verdict() == "verified"


def test_stale_truncated_and_newer_files_are_told_apart(tmp_path):
    with pytest.raises(UserError, match="is stale MLIR"):
        Pipeline(StablehloModel, tmp_path, TWO_FUNCTIONS.replace("negate", "retired_op"))
    for half in (TWO_FUNCTIONS[:-30], exported().mlir_module_serialized[:300]):
        with pytest.raises(UserError, match="is truncated: "):
            Pipeline(StablehloModel, tmp_path, half)
    future = exported().mlir_module_serialized.replace(b"StableHLO_v1", b"StableHLO_v9")
    with pytest.raises(UserError, match=r"from a newer version \(StableHLO_v9"):
        Pipeline(StablehloModel, tmp_path, future.replace(b"func_v1", b"func_v9"))


def test_other_dialects_are_sent_to_the_mlir_importer(tmp_path):
    text = TWO_FUNCTIONS.replace("stablehlo.add", "arith.addi")
    with pytest.raises(UserError, match='format = "mlir"'):
        Pipeline(StablehloModel, tmp_path, text).imported()
    with pytest.raises(UserError, match='dialect that its importer lacks.*\n.*format = "mlir"'):
        Pipeline(StablehloModel, tmp_path, TWO_FUNCTIONS.replace("stablehlo.add", "tosa.add"))


def test_its_peer_and_its_layers(tmp_path):
    pipeline = Pipeline(JaxModel, tmp_path, bytes(exported().serialize()))
    peer = pipeline.peer("jax")
    assert (peer.name[:10], peer.check.verdict) == ("XLA in JAX", "verified")
    assert any(name.endswith(("/dot_general", "/tanh")) for name in pipeline.layers())


def test_state_may_be_declared(tmp_path):
    script = """
import jax.numpy as jnp

def cell():
    return lambda x, h: (h * x, jnp.tanh(h + x)), (jnp.ones(16), jnp.ones(16))
"""
    pipeline = Pipeline(JaxModel, tmp_path, script, "cell.py", state={"output1": "input1"})
    check = pipeline.benchmark(deadline=0).check
    assert (check.verdict, check.stream) == ("verified", True)


def lowered(folder, function, **settings):
    text = jax.jit(function).lower(np.ones(32, np.float32)).as_text()
    return Pipeline(StablehloModel, folder, text, **settings)


def test_negative_numbers_have_powers_and_become_unsigned_zeros(tmp_path):
    def function(x):
        return x**5.0, (x - 2) ** jnp.floor(jnp.tanh(x) * 3), (x * 50).astype(jnp.uint32)

    assert lowered(tmp_path, function).verdict() == "verified"
    outputs = lowered(tmp_path, function, repairs=False).benchmark().check.outputs
    assert not any(each.passed for each in outputs)


def test_a_power_that_iree_gets_right_is_left_as_it_is(tmp_path):
    (pipeline := lowered(tmp_path, lambda x: x**3.0 + 2**x + abs(x) ** 1.5)).imported()
    assert pipeline.model.repairs == []


@pytest.mark.parametrize("reducer", ["-jax.numpy.inf, jax.lax.max", "0.0, jax.lax.add"])
def test_a_pool_that_only_samples_leaves_its_input_whole(tmp_path, reducer):
    script = f"""
import jax

def net():
    def apply(x):
        y = jax.numpy.tanh(x)
        return y, jax.lax.reduce_window(y, {reducer}, (1, 1, 1, 1), (1, 2, 2, 1), "VALID")
    return apply, (jax.numpy.ones((2, 7, 8, 4)),)
"""
    assert Pipeline(JaxModel, tmp_path, script, "net.py").verdict() == "verified"
