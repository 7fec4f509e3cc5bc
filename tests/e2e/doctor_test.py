import os
import re
from pathlib import Path

import pytest

from cache.local_cache import LocalCache, can_serve, free_port
from tests.support.workspace import RULES


def report(workspace, *flags, status=0):
    printed = workspace.bench("doctor", "--", *flags, status=status).stdout
    return dict(re.findall(r"^\s*(\S.*?)  +(.*)", printed, re.MULTILINE))


def test_the_set_up(workspace):
    found = report(workspace)
    assert f"release {found['Bazel']}\n" == workspace.bazel("info", "release").stdout
    assert found["Compiler"][:6] == found["Runtime"] == "3.14.0"
    assert found["Emulator"].startswith("qemu-x86_64 version")
    assert found["QEMU origin"] == ("IREE_BENCH_QEMU" if os.getenv("IREE_BENCH_QEMU") else "pinned")
    assert found["Remote cache"] == "none"
    has_vnni = "avx512_vnni" in Path("/proc/cpuinfo").read_text()
    assert f"platforms:{'x86_64_v4' if has_vnni else 'x86_64'} fits" in found["Platform"]


@pytest.mark.skipif(not can_serve(), reason="It needs nginx on PATH.")
def test_a_cache_that_answers_and_then_doesnt(workspace, tmp_path):
    with LocalCache(tmp_path) as cache:
        flags = ["--config=remote-cache", f"--remote_cache={cache.url}"]
        assert report(workspace, *flags)["Remote cache"] == f"{cache.url} answers, and is only read"
        assert cache.requests()
    assert "doesn't answer" in report(workspace, *flags, status=1)["Remote cache"]


def test_an_executor_that_is_down_and_a_password(workspace):
    found = report(workspace, f"--remote_executor=grpc://127.0.0.1:{free_port()}", status=1)
    assert "doesn't answer" in found["Executor"]
    found = report(workspace, f"--remote_cache=http://me:secret@127.0.0.1:{free_port()}", status=1)
    assert "secret" not in found["Remote cache"]


@pytest.mark.skipif(Path("/dev/nvidiactl").exists(), reason="This machine has a GPU.")
def test_a_gpu_that_is_declared_and_absent(workspace):
    found = report(workspace, f"--{RULES}platforms:devices=cuda", status=1)
    assert "finds no GPU" in found["CUDA"]


def test_a_qemu_that_cant_run_the_guest(workspace, tmp_path, monkeypatch):
    (tmp_path / "qemu-riscv64").write_text("#!/bin/sh\necho Some fault >&2; exit 1\n")
    monkeypatch.setattr(workspace, "environment", {"IREE_BENCH_QEMU": str(tmp_path)})
    found = report(workspace, status=1)
    assert found["QEMU origin"] == "IREE_BENCH_QEMU"
    assert "Some fault" in found["Emulator"]
