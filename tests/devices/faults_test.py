"""However a run ends, nothing of it is left on the device."""

import concurrent.futures
import os
import signal
import subprocess
from pathlib import Path

import pytest

from iree_bench.devices import kinds
from iree_bench.results.schema import parse_results
from tests.devices.on_servers import before_each_sample, benchmark, model, settings
from tests.devices.servers import wait_until
from tests.support.pipeline import saved

SET_UP = {"cores": "big", "governor": "performance"}


class Hang:
    """A runtime that never ends, ignores what it can, and has a child."""

    def __init__(self, folder):
        self._file = folder / "pids"
        line = f"trap '' HUP INT TERM; sleep 600 & echo $$ $! >{self._file}; wait"
        self.tools = before_each_sample(folder, line)

    def wait_for_start(self):
        wait_until(lambda: self._file.exists() and self._file.read_text())
        assert self.is_running()

    def is_running(self):
        return any(Path("/proc", pid, "cwd").exists() for pid in self._file.read_text().split())


@pytest.fixture
def hang(tmp_path):
    return Hang(tmp_path)


@pytest.fixture
def pool():
    with concurrent.futures.ThreadPoolExecutor() as pool:
        yield pool


@pytest.mark.parametrize("fault", ["cut", "silence"])
def test_a_lost_connection(stand_in, hang, pool, fault):
    running = pool.submit(benchmark, stand_in, hang.tools, silence_seconds=4, **SET_UP)
    hang.wait_for_start()
    assert not stand_in.is_clean()
    getattr(stand_in, fault)()
    try:
        result = running.result(60)
        wait_until(stand_in.is_clean)  # With no word from this side.
    finally:
        stand_in.reconnect()
    assert (result.status, result.metrics) == ("failed", {})
    assert "The connection to the device stand_in was lost" in result.reason
    assert not hang.is_running()
    assert benchmark(stand_in).status == "ok"


def test_a_hang(stand_in, hang):
    result = benchmark(stand_in, hang.tools, stall_seconds=3, **SET_UP)
    assert "on the device stand_in was still running after 3 s" in result.reason
    assert not hang.is_running()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_the_test_is_ended(stand_in, hang, tmp_path, ending):
    described = model().describe(tools=hang.tools, hardware=settings(stand_in, **SET_UP))
    test = subprocess.Popen(
        [
            "tools/iree_bench/run/run",
            f"--benchmark={saved(tmp_path / 'benchmark.json', described)}",
        ],
        env=os.environ | {"TEST_UNDECLARED_OUTPUTS_DIR": str(tmp_path)},
        start_new_session=True,
    )
    hang.wait_for_start()
    os.killpg(test.pid, ending)
    assert test.wait(60)
    if ending == signal.SIGKILL:
        wait_until(stand_in.is_clean)
    else:
        (result,) = parse_results((tmp_path / "result.json").read_bytes(), "")
        assert "It was interrupted, or ran out of time" in result.reason
    assert not hang.is_running()


def test_the_next_benchmark_cleans_up_after_a_killed_lock_holder(stand_in, hang, pool):
    running = pool.submit(benchmark, stand_in, hang.tools, **SET_UP)
    hang.wait_for_start()
    (run,) = stand_in.folder.glob("run.*")
    os.kill(int(run.suffix[1:]), signal.SIGKILL)
    assert running.result(60).status == "failed"
    assert benchmark(stand_in).machine.governor == "schedutil"
    assert not hang.is_running()


def test_a_second_benchmark_waits_its_turn(stand_in, pool, tmp_path, capsys):
    with kinds.holding(settings(stand_in, silence_seconds=4)) as first:
        second = pool.submit(benchmark, stand_in, folder=str(tmp_path), silence_seconds=4)
        wait_until(lambda: "Waiting for another benchmark" in capsys.readouterr().err)
        first.shell("sleep 5")  # Longer than either's limit on silence.
        assert not second.done()
        assert not any(tmp_path.glob("*/run.*"))
    assert second.result(60).status == "ok"
