"""Vulkan, on Mesa's software driver."""

import json

import pytest

from iree_bench.contracts.hardware import HardwareSettings
from iree_bench.formats.mlir.model import MlirModel
from tests.devices.on_servers import accuracy
from tests.devices.servers import installed, libraries
from tests.support.pipeline import Pipeline

# Two kernels, with a transient buffer between them.
NETWORK = """
func.func @f(%x: tensor<1x9x9x4xf32>, %w: tensor<3x3x4x8xf32>, %v: tensor<8x5xf32>)
    -> tensor<1x7x7x5xf32> {
  %a = stablehlo.convolution(%x, %w) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f],
    window = {} {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
    : (tensor<1x9x9x4xf32>, tensor<3x3x4x8xf32>) -> tensor<1x7x7x8xf32>
  %b = stablehlo.dot_general %a, %v, contracting_dims = [3] x [0]
    : (tensor<1x7x7x8xf32>, tensor<8x5xf32>) -> tensor<1x7x7x5xf32>
  return %b : tensor<1x7x7x5xf32>
}"""


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    model = Pipeline(MlirModel, tmp_path_factory.mktemp("network"), NETWORK)
    return model.compile(["--iree-hal-target-device=vulkan"])


@pytest.fixture(autouse=True)
def lavapipe(monkeypatch, model):
    (manifest,) = installed().glob("usr/share/vulkan/icd.d/lvp_icd*.json")
    monkeypatch.setenv("VK_DRIVER_FILES", str(manifest))
    monkeypatch.setenv("LD_LIBRARY_PATH", libraries())
    monkeypatch.setenv("MESA_SHADER_CACHE_DIR", str(model.folder))


def test_it_is_checked_and_marked_as_software(model):
    result = model.benchmark(driver="vulkan", profile=True)
    assert (result.reason, result.check.verdict) == (None, "cross-checked")
    assert result.machine.software_gpu
    assert result.machine.name.endswith("(software)")
    assert "Mesa" in result.machine.gpu_driver
    assert "is a software device" in result.warnings[0]
    assert len(json.loads((model.folder / "dispatch_times.json").read_text())) == 2


def test_a_data_set_runs_on_it(tmp_path):
    assert accuracy(tmp_path, ["--iree-hal-target-device=vulkan"], driver="vulkan") == 0.8


def test_choosing_a_gpu(model, monkeypatch):
    monkeypatch.setenv("IREE_BENCH_GPU", "1")
    assert "one of: 0 (llvmpipe" in model.benchmark(driver="vulkan").reason
    assert (
        model.benchmark(driver="vulkan", hardware=HardwareSettings(gpu="LLVMpipe")).status == "ok"
    )


def test_another_family_is_a_failure(model):
    result = model.benchmark(driver="vulkan", hardware=HardwareSettings(gpu_family="Mali"))
    assert result.status == "failed"
    assert "Mali family, and this machine has llvmpipe" in result.reason


def test_no_driver_is_a_failure(model, monkeypatch):
    monkeypatch.setenv("VK_DRIVER_FILES", "/dev/null")
    assert "There is no vulkan GPU" in model.benchmark(driver="vulkan").reason
