import dataclasses
import runpy

import pytest
import torch

from iree_bench.base.errors import UserError
from iree_bench.formats.torch.pytorch import PytorchModel
from tests.support.pipeline import Pipeline

SCRIPT = """
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.dropout, self.dense = nn.Embedding(50, 8), nn.Dropout(), nn.Linear(8, 3)

    def forward(self, ids, scale):
        return {"y": self.dense(self.dropout(self.table(ids))) * scale, "nothing": None}

def net():
    return Net(), (torch.zeros(1, 32, dtype=torch.int64), 2)
"""


class Residual(torch.nn.Module):
    """With the in-place operators that ResNet has."""

    def __init__(self):
        super().__init__()
        self.convolve, self.norm = torch.nn.Conv2d(3, 3, 3, padding=1), torch.nn.BatchNorm2d(3)

    def forward(self, x):
        y = self.norm(self.convolve(x))
        y += x
        return y.relu_()


def saved(folder, model, **options):
    torch.export.save(
        torch.export.export(model, (torch.ones(2, 3, 8, 8),), **options), folder / "m.pt2"
    )
    return folder / "m.pt2"


def test_a_script_gives_the_same_weights_each_time(tmp_path):
    first, second = (Pipeline(PytorchModel, tmp_path, SCRIPT, "net.py") for _ in range(2))
    assert first.types() == [["1x32xi64"], ["1x32x3xf32"]]
    assert first.imported().read_bytes() == second.imported().read_bytes()
    assert str(tmp_path).encode() not in first.imported().read_bytes()
    assert first.verdict() == "verified"
    assert first.first_input().max() > 40


def test_a_pt2_file_with_operators_in_place(tmp_path):
    pipeline = Pipeline(PytorchModel, tmp_path, saved(tmp_path, Residual().eval()))
    assert pipeline.verdict() == "verified"


def test_a_dynamic_batch(tmp_path):
    path = saved(tmp_path, Residual().eval(), dynamic_shapes=[{0: torch.export.Dim("n")}])
    assert Pipeline(PytorchModel, tmp_path, path).types()[1] == ["1x3x8x8xf32"]
    pipeline = Pipeline(PytorchModel, tmp_path, path, inputs=["5x3x8x8xf32"])
    assert pipeline.types()[1] == ["5x3x8x8xf32"]
    assert pipeline.verdict() == "verified"


def test_a_model_that_is_training_is_refused(tmp_path):
    with pytest.raises(UserError, match="The model changes norm"):
        Pipeline(PytorchModel, tmp_path, saved(tmp_path, Residual())).imported()


def test_a_branch_on_values_is_refused(tmp_path):
    script = SCRIPT.replace("* scale", "* (scale if ids.sum() else 1)")
    with pytest.raises(UserError, match="PyTorch can't export it"):
        Pipeline(PytorchModel, tmp_path, script, "net.py")


def test_a_checkpoint_and_half_a_file(tmp_path):
    torch.save(Residual().state_dict(), tmp_path / "m.pt")
    with pytest.raises(UserError, match="is a PyTorch checkpoint"):
        Pipeline(PytorchModel, tmp_path, tmp_path / "m.pt")
    with pytest.raises(UserError, match="may be truncated"):
        Pipeline(PytorchModel, tmp_path, saved(tmp_path, Residual()).read_bytes()[:2000])


def test_the_catalogs_clip_is_as_published():
    with torch.device("meta"):
        model, inputs = runpy.run_path("models/architectures/clip_text.py")["clip_text"]()
        assert [each.shape for each in model(*inputs)] == [(1, 77, 768), (1, 768)]
    assert [(each.shape, each.dtype) for each in inputs] == [((1, 77), torch.int64)] * 2
    assert sum(each.numel() for each in model.parameters()) == 123_060_480


def test_a_bfloat16_output(tmp_path):
    class Narrowing(torch.nn.Module):
        def forward(self, x):
            return (x * 2).to(torch.bfloat16)

    assert Pipeline(PytorchModel, tmp_path, saved(tmp_path, Narrowing())).verdict() == "verified"


@dataclasses.dataclass
class Answer:
    """As transformers' outputs are: known to PyTorch only while their package is imported."""

    logits: torch.Tensor
    hidden: torch.Tensor


class Answering(torch.nn.Module):
    def forward(self, x):
        return Answer(x.tanh(), x * ((x > 0) & (x < 0.5)))


def test_an_output_whose_class_isnt_installed_and_a_mask_made_with_and(tmp_path):
    torch.export.register_dataclass(Answer, serialized_type_name="elsewhere.Answer")
    path = saved(tmp_path, Answering())
    torch.utils._pytree._deregister_pytree_node(Answer)
    pipeline = Pipeline(PytorchModel, tmp_path, path)
    assert pipeline.types()[1] == ["2x3x8x8xf32"] * 2
    assert pipeline.verdict() == "verified"


def test_large_bfloat16_weights(tmp_path):
    script = """import torch
def net():
    return torch.nn.Linear(256, 256).bfloat16(), (torch.zeros(1, 256).bfloat16(),)
"""
    assert Pipeline(PytorchModel, tmp_path, script, "net.py").verdict() == "verified"


def test_a_cast_reaches_the_upper_half_of_uint8(tmp_path):
    script = """import torch
class Pixels(torch.nn.Module):
    def forward(self, x):
        return (x.abs() * 255).to(torch.uint8)
def net():
    return Pixels(), (torch.zeros(16, 64),)
"""
    assert Pipeline(PytorchModel, tmp_path, script, "net.py").verdict() == "verified"


def test_its_peer_and_its_layers(tmp_path):
    pipeline = Pipeline(PytorchModel, tmp_path, saved(tmp_path, Residual().eval()))
    peer = pipeline.peer("pytorch")
    assert (peer.name[:7], peer.check.verdict) == ("PyTorch", "verified")
    assert "convolve" in pipeline.layers()
    assert "dense" in Pipeline(PytorchModel, tmp_path, SCRIPT, "net.py").layers()


def test_state_may_be_declared(tmp_path):
    script = """
import torch

class Cell(torch.nn.Linear):
    def forward(self, x, hx):
        return torch.tanh(super().forward(x) + hx)

def cell():
    return Cell(10, 12), (torch.zeros(1, 10), torch.zeros(1, 12))
"""
    pipeline = Pipeline(PytorchModel, tmp_path, script, "cell.py", state={"output0": "hx"})
    check = pipeline.benchmark(deadline=0).check
    assert (check.verdict, check.stream) == ("verified", True)


OVERFLOWING = """
import torch
from torch.nn import functional

class Net(torch.nn.Module):
    def forward(self, x, n):
        loss = functional.binary_cross_entropy_with_logits(x, x.sigmoid() / 2, reduction="none")
        sums = x.logsumexp(1), x.logcumsumexp(1)
        return loss, *sums, functional.logsigmoid(x), (x * 999).asinh(), x ** (n % 4), -n, n // 7

def net():
    return Net(), (torch.ones(4, 11), torch.ones(4, 11, dtype=torch.int32))
"""


def test_operators_are_right_on_wide_inputs(tmp_path):
    pipeline = Pipeline(PytorchModel, tmp_path, OVERFLOWING, "net.py")
    pipeline.refer(input_ranges=[("x", (-120, 120)), ("n", (-(2**30), 2**30))])
    assert pipeline.verdict() == "verified"
    assert len(pipeline.model.repairs) == 8


SAMPLING = """
import torch

class Net(torch.nn.Module):
    def forward(self, x):
        y = x.tanh()
        return y, torch.nn.functional.POOL

def net():
    return Net(), (torch.ones(2, 4, 7, 8),)
"""


@pytest.mark.parametrize(
    "pool",
    [
        "max_pool1d(y[0], 1, 3, ceil_mode=True)",
        "max_pool2d(y, 1, 2)",
        "max_pool3d(y, 1, 2)",
        "avg_pool2d(y, 1, (1, 3))",
        "avg_pool2d(y, 1, 2, divisor_override=3)",
    ],
)
def test_a_pool_that_only_samples_leaves_its_input_whole(tmp_path, pool):
    pipeline = Pipeline(PytorchModel, tmp_path, SAMPLING.replace("POOL", pool), "net.py")
    assert pipeline.verdict() == "verified"
