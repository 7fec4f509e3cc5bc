import json
import os
import shutil
from pathlib import Path

import pytest

from iree_bench.ab import interleaving, paired, sides
from iree_bench.compare.thresholds import Thresholds
from iree_bench.formats.mlir.model import MlirModel
from tests.devices.on_servers import accuracy, before_each_sample, benchmark, model, settings
from tests.devices.servers import BIG, LITTLE, write
from tests.support import archives
from tests.support.pipeline import Pipeline, script, tracy_tools


def lines(path):
    return set(path.read_text().splitlines())


@pytest.mark.parametrize(
    ("cores", "pinned"), [("big", [BIG]), ("little", [LITTLE]), ((LITTLE, BIG), [LITTLE, BIG])]
)
def test_it_is_checked_and_timed_on_its_cores_under_its_governor(stand_in, tmp_path, cores, pinned):
    governor = stand_in.cpufreq(pinned[0], "governor")
    spy = f"grep Cpus_allowed: /proc/self/status >>{tmp_path}/mask; cp {governor} {tmp_path}/seen"
    tools = before_each_sample(tmp_path, spy)
    result = benchmark(stand_in, tools, cores=cores, governor="performance")

    assert (result.reason, result.check.verdict) == (None, "cross-checked")
    assert len(result.metrics["latency"].samples) == 10
    assert result.metrics["peak_memory"].median >= 2 << 20
    assert result.metrics["peak_rss"].median > result.metrics["peak_memory"].median
    (mask,) = lines(tmp_path / "mask")
    assert int(mask.split()[1].replace(",", ""), 16) == sum(1 << core for core in pinned)
    assert lines(tmp_path / "seen") == {"performance"}
    assert (result.machine.pinned_cores, result.machine.governor) == (pinned, "performance")
    assert result.machine.megahertz == (2 * (2048 if BIG in pinned else 760,))
    assert result.machine.celsius == (41.5, 41.5)


def test_parameters_are_sent_with_the_module(stand_in, tmp_path):
    data = [archives.safetensors(tmp_path / "w.safetensors", range(512))]
    pipeline = Pipeline(MlirModel, tmp_path, archives.scaled(), data=data)
    result = pipeline.benchmark(deadline=0, hardware=settings(stand_in))
    assert (result.reason, result.check.verdict) == (None, "cross-checked")
    assert data[0].read_bytes() in [x.read_bytes() for x in (stand_in.folder / "files").iterdir()]


def test_state_is_carried_on_the_device(stand_in, tmp_path):
    total = """func.func @main(%x: tensor<9xf32>, %before: tensor<9xf32>) -> tensor<9xf32> {
      %after = arith.addf %x, %before : tensor<9xf32>
      return %after : tensor<9xf32>
    }"""
    pipeline = Pipeline(MlirModel, tmp_path, total, state={"output0": "input1"})
    result = pipeline.benchmark(deadline=0, input_count=3, hardware=settings(stand_in))
    assert (result.reason, result.check.stream, result.check.exact) == (None, True, True)


def test_a_file_is_sent_once_and_again_if_damaged(stand_in):
    def sent():
        assert benchmark(stand_in).status == "ok"
        # A hard link keeps each inode's number from being used again.
        for file in (stand_in.folder / "files").iterdir():
            if not (kept := stand_in.root / f"inode{file.stat().st_ino}").exists():
                kept.hardlink_to(file)
        return {file.name: file.stat().st_ino for file in (stand_in.folder / "files").iterdir()}

    shutil.rmtree(stand_in.folder, ignore_errors=True)
    first = sent()
    assert len(first) == 5  # Two tools, the module and two inputs.
    damaged, *_ = first
    os.truncate(stand_in.folder / "files" / damaged, 100)
    os.utime(write(stand_in.folder / "files/unused", ""), (0, 0))
    second = sent()
    assert {name for name in first | second if first.get(name) != second.get(name)} == {damaged}


def test_the_users_own_files_in_the_folder_stay(stand_in, tmp_path):
    theirs = [write(tmp_path / name, "") for name in ("run.sh", "files/notes")]
    os.utime(theirs[1], (0, 0))
    assert benchmark(stand_in, folder=str(tmp_path)).status == "ok"
    assert all(file.exists() for file in theirs)


def test_room_is_made_or_its_lack_is_an_error(stand_in, tmp_path):
    small = str(stand_in.small_folder)
    result = benchmark(stand_in, folder=small)
    assert "MiB more on the device stand_in" in result.reason
    assert f"{small}/rules_iree_bench has 6.00 MiB free" in result.reason

    real = model().files
    for filler in "ab":  # Only one of them fits at a time.
        tools = {"benchmark_module": real.benchmark_module, "run_module": real.run_module}
        for name, tool in tools.items():
            (tmp_path / name).mkdir(exist_ok=True)
            body = f'exec {tool.absolute()} "$@"\n#{filler * 700_000}{name}'
            tools[name] = script(tmp_path / name, body)
        assert benchmark(stand_in, tools, folder=small).reason is None


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"architecture": "riscv64"}, "The CPU of the device stand_in is x86_64, and its"),
        ({"cores": (BIG, 99)}, "The device has no usable core 99."),
        ({"governor": "$(fast)"}, "no $(fast) governor on the device stand_in."),
        ({"folder": "/proc/no"}, "Taking the device stand_in failed:\n  mkdir: "),
    ],
)
def test_what_the_device_lacks(stand_in, changes, message):
    result = benchmark(stand_in, plan={"known_failure": "not this"}, **changes)
    assert result.is_unexpected_failure
    assert message in result.reason


def test_a_missing_feature_is_found_before_anything_is_sent(stand_in, tmp_path):
    target = write(tmp_path / "target", 'cpu_features = "+sse3,+amx-tile,+avx512fp16"')
    if "amx_tile" in Path("/proc/cpuinfo").read_text():
        pytest.skip("This CPU has them all.")
    result = benchmark(stand_in, {"cpu_target": target}, folder=str(tmp_path))
    assert result.status == "failed"
    assert "lacks amx-tile, avx512fp16, which the platform uses" in result.reason
    assert not any((tmp_path / "rules_iree_bench/files").iterdir())


def test_too_many_threads_for_its_cores_is_a_failure(stand_in):
    result = benchmark(stand_in, plan={"driver": "local-task", "threads": 2}, cores="big")
    assert result.status == "failed"
    assert result.reason.startswith("It needs 2 cores, and the device stand_in is pinned to 1.")


@pytest.mark.parametrize(
    ("behaviour", "message"),
    [("kill -SEGV $$", "on the device stand_in died of SIGSEGV"), ("exit 0", "gave no outputs")],
)
def test_a_runtime_that_fails(stand_in, tmp_path, behaviour, message):
    assert message in benchmark(stand_in, {"run_module": script(tmp_path, behaviour)}).reason


def test_a_wrong_output_gives_no_number(stand_in, tmp_path):
    zeroing = 'for a; do case $a in --output=@*) head -c 1048576 /dev/zero >"${a#*@}";; esac; done'
    result = benchmark(stand_in, {"run_module": script(tmp_path, zeroing)})
    assert (result.check.verdict, result.metrics) == ("failed", {})


def test_a_data_set_runs_there(stand_in, tmp_path):
    assert accuracy(tmp_path, hardware=settings(stand_in)) == 0.8


def test_arguments_stay_words(stand_in, tmp_path):
    flag = f"--task_topology_favor=a b; touch {tmp_path}/x '\"$(touch {tmp_path}/x)"
    spy = script(tmp_path, f"printf '%s\\n' \"$@\" >{tmp_path}/words")
    benchmark(stand_in, {"run_module": spy}, plan={"flags": [flag]})
    assert flag in lines(tmp_path / "words")
    assert not (tmp_path / "x").exists()


def test_heat_and_a_moving_frequency_are_warned_of(stand_in, tmp_path):
    write(stand_in.root / "thermal/thermal_zone1/temp", 91000)
    frequency = stand_in.cpufreq(BIG, "cur_freq")
    tools = before_each_sample(tmp_path, f"echo $(($(cat {frequency}) - 100000)) >{frequency}")
    warnings = "\n".join(benchmark(stand_in, tools, cores="big").warnings)
    shutil.rmtree(stand_in.root / "thermal/thermal_zone1")
    assert "frequency moved between 1048 and 1948 MHz" in warnings
    assert "reached 91 °C" in warnings


def test_a_governor_that_is_not_permitted_is_a_warning(board):
    board.cpufreq(BIG, "governor").chmod(0o444)
    result = benchmark(board, cores="big", governor="performance")
    board.reset()
    assert (result.status, result.machine.governor) == ("ok", "schedutil")
    assert "The governor isn't performance. Setting it takes root" in result.warnings[0]


@pytest.mark.parametrize("key", [None, "stranger"])
def test_an_unknown_host_is_refused_whatever_the_configuration(board, key):
    board.trust(key)
    result = benchmark(board)
    board.trust("host")
    assert "Host key verification failed" in result.reason


def test_one_login_serves_a_benchmark(board):
    before = board.relay.connections
    assert benchmark(board).status == "ok"
    assert board.relay.connections == before + 1


def test_addresses(board, phone, monkeypatch):
    assert (
        "=stand_in=ADDRESS or IREE_BENCH_ADDRESS_STAND_IN" in benchmark(board, address=None).reason
    )
    assert "'-oProxyCommand=x' is no address" in benchmark(board, address="-oProxyCommand=x").reason
    assert "device 'other' not found" in benchmark(phone, address="other").reason
    assert benchmark(phone, address=None).status == "ok"
    monkeypatch.setenv("IREE_BENCH_ADDRESS_STAND_IN", board.address)
    assert benchmark(board, address=None).status == "ok"


def test_a_profile_comes_back(stand_in, tmp_path):
    tools = tracy_tools(tmp_path)
    tools["tracy_capture"] = stand_in.tracy_capture(tools["tracy_capture"])
    (trace := model().folder / "profile.tracy").unlink(missing_ok=True)
    plan = {"profile": True, "trace": True}
    assert benchmark(stand_in, tools, plan=plan, cores="big").reason is None
    assert trace.stat().st_size > 1000
    assert len(json.loads(trace.with_name("dispatch_times.json").read_text())) == 1


def test_two_builds_take_turns_on_it(stand_in, tmp_path):
    tools = before_each_sample(tmp_path, f"pwd >>{tmp_path}/places")
    built, hardware = [], settings(stand_in, cores="big", governor="performance")
    for name in "ab":
        checked = model().benchmark(tools=tools, hardware=hardware)
        run = sides.stage(model().run(tools=tools, hardware=hardware), checked, tmp_path / name)
        built.append(interleaving.Side.of({checked.id: checked}, {checked.target: run}))
    (tmp_path / "places").unlink()
    (comparison,) = interleaving.comparisons(*built, Thresholds(), shortcut=False)
    paired.run([comparison], 1)
    assert (comparison.sampler.failures, comparison.sampler.rounds > 0) == ({}, True)
    (place,) = lines(tmp_path / "places")
    assert place.startswith(str(stand_in.folder))
