"""However the action ends, it leaves no process behind, and caches only what would happen again."""

import contextlib
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests.support.emulated import ADD_1365, Emulated
from tests.support.pipeline import saved

JUMP_TO_ITSELF, LOAD_FROM_ZERO = 0x0000006F, 0x00002003


def broken_kernel(folder, instruction):
    model = Emulated(folder, ADD_1365, "riscv64_scalar")
    model.replace_addition(lambda _: instruction)
    return model


@pytest.fixture(scope="module")
def endless(tmp_path_factory):
    return broken_kernel(tmp_path_factory.mktemp("endless"), JUMP_TO_ITSELF)


def start(model, **settings):
    run = saved(model.folder / "run.json", model.emulated_run(qemu_cpu="rv64", **settings))
    outcome = model.folder / "outcome.json"
    return subprocess.Popen(
        ["tools/iree_bench/emulator/emulator", f"--run={run}", f"--outcome={outcome}"],
        env=os.environ | {"TMPDIR": str(model.folder)},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def living(action):
    """Each process of the action's session: its command line and its CPU ticks."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            fields = (folder / "stat").read_text().rpartition(")")[2].split()
            if int(fields[3]) == action.pid and fields[0] != "Z":
                found[int(folder.name)] = (folder / "cmdline").read_text(), int(fields[11])
    return found


def eventually(condition):
    for _ in range(3000):
        if value := condition():
            return value
        time.sleep(0.02)
    pytest.fail("It never happened.")


def spinning_guest(action):
    def find():
        return [
            pid for pid, (line, ticks) in living(action).items() if "guest_" in line and ticks > 30
        ]

    return eventually(find)[0]


def end(action, model):
    stderr = action.communicate()[1]
    eventually(lambda: not living(action))
    assert action.returncode != 0
    assert not (model.folder / "outcome.json").exists()
    return stderr


@pytest.mark.parametrize("threads", [None, 2])
def test_a_hung_guest(endless, threads):
    stderr = end(start(endless, stall_seconds=1, threads=threads), endless)
    assert "//:x: The emulator made no progress for 1 s (input 1 of 1" in stderr


def test_a_killed_guest(endless):
    action = start(endless)
    os.kill(spinning_guest(action), signal.SIGKILL)
    assert "QEMU died of SIGKILL in f_dispatch_0" in end(action, endless)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_action(endless, number):
    action = start(endless)
    spinning_guest(action)
    action.send_signal(number)
    assert "Traceback" not in end(action, endless)


def test_a_crashing_kernel_is_a_result(tmp_path):
    model = broken_kernel(tmp_path, LOAD_FROM_ZERO)
    action = start(model)
    action.communicate()
    assert (action.returncode, living(action)) == (0, {})
    outcome = json.loads((model.folder / "outcome.json").read_bytes())
    assert "QEMU died of SIGSEGV in f_dispatch_0" in outcome["fault"]["cause"]
