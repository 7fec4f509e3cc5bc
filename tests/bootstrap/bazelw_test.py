import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

BAZELW = Path("bazelw").resolve()
SHELL_TOOLS = "bash cat cksum cut dirname find flock mkdir readlink realpath touch uname"


@pytest.fixture
def home():
    # Not under TEST_TMPDIR, whose path is longer than conda allows.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder, "home")


@pytest.fixture
def bare_path(tmp_path):
    """A PATH with no bazelisk and no package manager."""
    for tool in SHELL_TOOLS.split():
        (tmp_path / tool).symlink_to(shutil.which(tool))
    return tmp_path


def start(home, *arguments, **variables):
    defaults = {"IREE_BENCH_HOME": str(home), "IREE_BENCH_BOOTSTRAP": "auto"}
    defaults["IREE_BENCH_QEMU"] = ""
    return subprocess.Popen(
        [BAZELW, *arguments],
        cwd=home.parent,
        env=os.environ | defaults | {name: str(value) for name, value in variables.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )


def finish(process):
    output, _ = process.communicate()
    return process.returncode, output


def stand_in_bazelisk(folder, body):
    (folder / "bazelisk").write_text(f"#!/bin/sh\n{body}\n")
    (folder / "bazelisk").chmod(0o755)


def test_a_working_bazelisk_just_gets_the_arguments(home, bare_path):
    stand_in_bazelisk(bare_path, """[ "$1" = --version ] || { printf '<%s>' "$@"; exit 7; }""")
    assert finish(start(home, "build", "a b", PATH=bare_path)) == (7, "<build><a b>")
    assert not home.exists()


@pytest.mark.parametrize(("command", "tries"), [("test", 2), ("run", 1)])
def test_a_failed_cache_gets_one_more_try(home, bare_path, command, tries):
    stand_in_bazelisk(bare_path, """[ "$1" = --version ] || { echo "<$*>"; exit 39; }""")
    status, output = finish(start(home, "--batch", command, "-k", "--", "-//a", PATH=bare_path))
    assert (status, output.count("<")) == (39, tries)
    assert ("-k --remote_download_outputs=all -- -//a>" in output) == (tries == 2)


def test_with_neither_route_it_says_what_to_install(home, bare_path):
    status, output = finish(start(home, "build", PATH=bare_path))
    assert status == 2
    assert "Install bazelisk" in output
    assert "micromamba npm apt-get dpkg-deb" in output


def test_a_bazelisk_that_cant_get_bazel_is_asked_once(home, bare_path):
    stand_in_bazelisk(bare_path, f"echo >>{bare_path}/calls; exit 1")
    for _ in range(2):
        assert "micromamba" in finish(start(home, "build", PATH=bare_path))[1]
    assert (bare_path / "calls").read_text() == "\n"


def test_packages_overrules_bazelisk(home, bare_path):
    stand_in_bazelisk(bare_path, "exit 0")
    assert "micromamba" in finish(start(home, PATH=bare_path, IREE_BENCH_BOOTSTRAP="packages"))[1]


def test_a_mistyped_route_is_refused(home):
    assert "'auto' or 'packages'" in finish(start(home, IREE_BENCH_BOOTSTRAP="package"))[1]


@pytest.mark.skipif(
    not all(map(shutil.which, ["micromamba", "npm", "apt-get"])), reason="No package managers."
)
def test_it_survives_a_kill_and_then_two_runs_at_once(home):
    killed = start(home, "--version", IREE_BENCH_BOOTSTRAP="packages")
    assert "installing Bazel" in killed.stdout.readline()
    while killed.poll() is None and not list(home.glob("bazel-*/lib/*")):
        pass
    os.killpg(killed.pid, signal.SIGKILL)
    finish(killed)
    assert not list(home.glob("*/.complete"))

    both = [start(home, "--version", IREE_BENCH_BOOTSTRAP="packages") for _ in range(2)]
    statuses, outputs = zip(*map(finish, both), strict=True)
    assert statuses == (0, 0), outputs
    assert all("bazel 7.7.1" in output for output in outputs)
    assert "".join(outputs).count("installing Bazel 7") == 1
    assert "waiting for another bazelw" in "".join(outputs)
    assert "bazel 7.7.1" in subprocess.check_output([home / "bin/bazelisk", "--version"], text=True)


@pytest.mark.skipif(not shutil.which("apt-get"), reason="No apt.")
@pytest.mark.skipif(bool(shutil.which("qemu-riscv64")), reason="This machine has a QEMU.")
def test_the_bazelisk_route_gets_a_qemu_too(home, tmp_path):
    stand_in_bazelisk(tmp_path, 'echo "$IREE_BENCH_QEMU"')
    status, output = finish(start(home, "build", PATH=f"{tmp_path}:{os.environ['PATH']}"))
    assert status == 0
    assert Path(output.splitlines()[-1], "qemu-riscv32").is_file()
    assert not list(home.glob("bazel*"))
