"""This machine as a device."""

import concurrent.futures
import json
import os
import re
import shutil

import pytest

from iree_bench.contracts.hardware import HardwareSettings
from iree_bench.devices import kinds
from iree_bench.formats.mlir.model import MlirModel
from tests.support.pipeline import Pipeline, script, tracy_tools

TWO_KERNELS = """
func.func @f(%x: tensor<64x32xf32>, %y: tensor<32x64xf32>) -> tensor<64x32xf32> {
  %a = stablehlo.dot %x, %y : (tensor<64x32xf32>, tensor<32x64xf32>) -> tensor<64x64xf32>
  %b = stablehlo.dot %a, %x : (tensor<64x64xf32>, tensor<64x32xf32>) -> tensor<64x32xf32>
  return %b : tensor<64x32xf32>
}"""
CORES = os.sched_getaffinity(0)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return Pipeline(MlirModel, tmp_path_factory.mktemp("model"), TWO_KERNELS).compile().refer()


def spy(model, folder, line):
    return {"benchmark_module": script(folder, f'{line}; exec {model.files.benchmark_module} "$@"')}


def test_it_is_pinned_with_a_worker_for_each_core(model, tmp_path):
    core = max(CORES)
    tools = spy(
        model, tmp_path, f'echo "$*" $(grep Cpus_allowed_list /proc/$$/status) >{tmp_path}/s'
    )
    result = model.benchmark(
        tools=tools, driver="local-task", hardware=HardwareSettings(cores=(core,))
    )
    assert (result.machine.pinned_cores, result.machine.cores) == ([core], len(CORES))
    seen = (tmp_path / "s").read_text()
    assert re.search("--task_topology_cpu_ids=[0-9]+ ", seen)
    assert seen.endswith(f"Cpus_allowed_list: {core}\n")
    assert os.sched_getaffinity(0) == CORES


@pytest.mark.parametrize("threads", [None, 1])
@pytest.mark.parametrize("core", [min(CORES), max(CORES)])
def test_every_live_thread_stays_on_the_pinned_core(model, tmp_path, core, threads):
    """Looks at the first timed process, once its worker has run."""
    real, seen = model.files.benchmark_module, tmp_path / "seen"
    watching = f"""if [ "$1" != --help ] && [ ! -e {seen} ]; then
      {real} "$@" --benchmark_min_time=600s >/dev/null 2>&1 &
      until grep -qs '(iree-worker[^)]*)\\( [^ ]*\\)\\{{11\\}} [1-9]' /proc/$!/task/*/stat; do
        kill -0 $! || exit
      done
      grep -h Cpus_allowed_list /proc/$!/task/*/status >{seen}; kill $!
    fi"""
    result = model.benchmark(
        tools=spy(model, tmp_path, watching),
        driver="local-task",
        threads=threads,
        hardware=HardwareSettings(cores=(core,)),
    )
    affinities = [line.split()[1] for line in seen.read_text().splitlines()]
    assert len(affinities) > 1
    assert (set(affinities), result.machine.pinned_cores) == ({str(core)}, [core])


def test_a_core_that_doesnt_exist(model):
    assert "no usable core 5000" in model.benchmark(hardware=HardwareSettings(cores=(5000,))).reason


def test_the_machine_is_locked_while_it_times(model, tmp_path):
    tools = spy(model, tmp_path, f"flock -n /sys/devices/system/cpu true; echo $? >>{tmp_path}/s")
    assert model.benchmark(tools=tools).status == "ok"
    assert set((tmp_path / "s").read_text().split()) == {"1"}


def test_a_second_benchmark_waits(model):
    with concurrent.futures.ThreadPoolExecutor() as pool:
        with kinds.holding(HardwareSettings()):
            second = pool.submit(model.benchmark)
            assert not concurrent.futures.wait([second], 2).done
        assert second.result().status == "ok"


@pytest.mark.skipif(bool(shutil.which("nvidia-smi")), reason="This machine may have a GPU.")
def test_a_missing_gpu_is_no_known_failure(model):
    result = model.benchmark(driver="cuda", known_failure="wrong outputs")
    assert result.is_unexpected_failure
    assert "There is no cuda GPU" in result.reason


def test_a_profile_is_from_other_runs_than_the_timed_ones(model, tmp_path):
    tools = spy(model, tmp_path, f'echo "$*" >>{tmp_path}/calls') | tracy_tools(tmp_path)
    result = model.benchmark(tools=tools, profile=True)
    calls = (tmp_path / "calls").read_text().splitlines()[1:]  # After --help.
    assert ["--dispatch_statistics" in call for call in calls] == [False] * 10 + [True]
    assert len(result.metrics["latency"].samples) == 10
    times = json.loads((model.folder / "dispatch_times.json").read_text())
    assert sorted(name[: len("f_dispatch_0")] for name in times) == ["f_dispatch_0", "f_dispatch_1"]
    assert min(times.values()) > 0
    assert not (model.folder / "profile.tracy").exists()
    assert not [each for each in result.warnings if "Tracy" in each]


def test_only_a_trace_starts_tracy(model, tmp_path):
    result = model.benchmark(tools=tracy_tools(tmp_path), trace=True)
    assert (result.status, result.profile) == ("ok", None)
    capture = model.folder / "profile.tracy"
    assert capture.stat().st_size > 1000
    capture.unlink()


def test_a_trace_without_tracy_fails(model):
    assert "no Tracy capture" in model.benchmark(trace=True).reason


def test_what_the_machine_turns_out_to_lack_is_a_failure(model, tmp_path):
    (target := tmp_path / "target").write_text('cpu_features = "+sse3,+xop"')
    pinned = HardwareSettings(cores=(max(CORES),))
    for settings, message in [
        ({"tools": {"cpu_target": target}}, "lacks xop, which the platform uses"),
        ({"driver": "local-task", "threads": 2, "hardware": pinned}, "is pinned to 1"),
    ]:
        result = model.benchmark(known_failure="wrong outputs", **settings)
        assert result.is_unexpected_failure
        assert message in result.reason


def test_a_traced_run_that_crashes_fails(model, tmp_path):
    tools = tracy_tools(tmp_path) | {"tracy_benchmark_module": script(tmp_path, "kill -SEGV $$")}
    assert "died of SIGSEGV" in model.benchmark(tools=tools, trace=True).reason


def test_wrong_outputs_on_risc_v_point_to_the_vector_length(model, tmp_path):
    (target := tmp_path / "target").write_text('cpu_features = "+zvl128b,+zvl512b"')
    empty = script(tmp_path, 'for a; do case $a in --output=@*) : >"${a#*@}";; esac; done')
    result = model.benchmark(tools={"run_module": empty, "cpu_target": target})
    assert "assumes a VLEN of 512" in result.warnings[0]
