import os
import platform
import shutil
import signal
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pytest

from tests.support.server import serving

BAZELISK = "1.28.1"
BAZELW = Path("bazelw").resolve()
SHELL_TOOLS = """bash cat chmod cksum curl cut dirname env find flock getconf grep mkdir mv readlink
realpath rm sha256sum sort touch uname"""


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
    defaults["IREE_BENCH_BAZELISK_MIRROR"] = home.parent.as_uri()  # It has no bazelisk.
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


def stand_in(program, body):
    program.unlink(missing_ok=True)
    program.write_text(f"#!/bin/sh\n{body}\n")
    program.chmod(0o755)
    return program


def stand_in_bazelisk(folder, body):
    stand_in(folder / "bazelisk", body)


@pytest.fixture(scope="module")
def real_bazelisk(tmp_path_factory):
    """Its makers publish the same file on npm as on GitHub."""
    if not shutil.which("npm") or platform.machine() != "x86_64":
        pytest.skip("No npm, or another architecture.")
    folder = tmp_path_factory.mktemp("npm")
    subprocess.run(["npm", "pack", f"@bazel/bazelisk@{BAZELISK}"], cwd=folder, check=True)
    with tarfile.open(folder / f"bazel-bazelisk-{BAZELISK}.tgz") as package:
        return package.extractfile("package/bazelisk-linux_amd64").read()


def with_a_bazel(folder):
    """Variables with which a real bazelisk downloads nothing, and runs a Bazel that only echoes."""
    bazel = stand_in(folder / "echoing", "printf '<%s>' \"$@\"")
    return {"PATH": folder, "USE_BAZEL_VERSION": bazel, "BAZELISK_HOME": folder / "cache"}


def test_it_fetches_the_pinned_bazelisk_once(home, bare_path, real_bazelisk):
    with serving({f"/v{BAZELISK}/bazelisk-linux-amd64": real_bazelisk}) as server:
        for _ in range(2):
            run = start(
                home, "a b", IREE_BENCH_BAZELISK_MIRROR=server.url, **with_a_bazel(bare_path)
            )
            assert finish(run)[1].endswith("<a b>")
        assert len(server.requests) == 1


def test_a_bazelisk_with_other_bytes_is_never_run(home, bare_path):
    other = f"#!/bin/sh\ntouch {bare_path}/ran".encode()
    files = {f"/v{BAZELISK}/bazelisk-linux-{each}": other for each in ("amd64", "arm64")}
    with serving(files) as server:
        variables = {"IREE_BENCH_BAZELISK_MIRROR": server.url, "IREE_BENCH_BOOTSTRAP": "bazelisk"}
        status, output = finish(start(home, "build", PATH=bare_path, **variables))
    assert status == 2
    assert "doesn't have the pinned checksum" in output
    assert not [*bare_path.glob("ran"), *home.glob("*/*")]


def test_bazelisk_may_be_called_bazel(home, bare_path, real_bazelisk):
    stand_in(bare_path / "bazel", "").write_bytes(real_bazelisk)
    assert finish(start(home, "build", **with_a_bazel(bare_path))) == (0, "<build>")


def test_a_bazel_that_isnt_bazelisk_is_passed_over(home, bare_path):
    stand_in(bare_path / "bazel", "echo bazel 4.2.3")
    assert "4.2.3" not in finish(start(home, "build", PATH=bare_path))[1]


@pytest.mark.parametrize("host", ["Darwin arm64", "Linux riscv64"])
def test_an_unsupported_machine_is_refused_at_once(home, bare_path, host):
    stand_in(bare_path / "uname", f"echo {host}")
    status, output = finish(start(home, "build", PATH=bare_path))
    assert (status, output.count("\n")) == (2, 1)
    assert f"this machine is {host}" in output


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
    assert "Let this machine reach GitHub" in output
    assert "micromamba apt-get dpkg-deb" in output


def test_a_failure_of_both_routes_isnt_remembered(home, bare_path):
    stand_in_bazelisk(bare_path, "exit 1")
    assert "micromamba" in finish(start(home, "build", PATH=bare_path))[1]
    stand_in_bazelisk(bare_path, "exit 0")
    assert finish(start(home, "build", PATH=bare_path)) == (0, "")


def test_packages_overrules_bazelisk(home, bare_path):
    stand_in_bazelisk(bare_path, "exit 0")
    assert "micromamba" in finish(start(home, PATH=bare_path, IREE_BENCH_BOOTSTRAP="packages"))[1]


def test_a_mistyped_route_is_refused(home):
    assert "'bazelisk' or 'packages'" in finish(start(home, IREE_BENCH_BOOTSTRAP="package"))[1]


@pytest.mark.skipif(
    not all(map(shutil.which, ["micromamba", "apt-get"])), reason="No package managers."
)
def test_it_survives_a_kill_and_then_two_runs_at_once(home, tmp_path):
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

    # A bazelisk that can't get Bazel is asked again only when its settings change.
    stand_in_bazelisk(tmp_path, f"echo >>{tmp_path}/calls; exit 1")
    for mirror in ("first", "first", "second"):
        variables = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "BAZELISK_BASE_URL": mirror}
        assert "bazel 7.7.1" in finish(start(home, "--version", **variables))[1]
    assert (tmp_path / "calls").read_text() == "\n\n"
