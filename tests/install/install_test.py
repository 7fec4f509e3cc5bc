"""Each way to depend on the rules runs tests/smoke."""

import json
import re
import shutil
import subprocess

import pytest

from speed.copying import copy_checkout
from tests.support.server import serving
from tests.support.workspace import CHECKOUT, RULES, Workspace, example, git, scratch_folder

VERSION = "1.2.3"
ARCHIVE = f"rules_iree_bench-{VERSION}.tar.gz"


@pytest.fixture(scope="module")
def folder():
    with scratch_folder() as folder:
        yield folder


@pytest.fixture(scope="module")
def repository(folder):
    copy_checkout(CHECKOUT, repository := folder / "repository")
    git(repository, "init")
    git(repository, "add", ".")
    git(repository, "commit", "-m", "Release")
    return repository


@pytest.fixture(scope="module")
def server():
    with serving({}) as server:
        yield server


@pytest.fixture(scope="module")
def notes(folder, repository, server):
    command = [repository / "tools/release/archive", VERSION, server.url]
    notes = subprocess.check_output(command, cwd=folder, text=True)
    server.files[f"/{ARCHIVE}"] = (folder / ARCHIVE).read_bytes()
    return notes


@pytest.fixture(scope="module")
def smoke(folder):
    shutil.copytree(CHECKOUT / "tests/smoke", folder / "smoke")
    workspace = Workspace(folder / "smoke")
    yield workspace
    workspace.bazel("shutdown")


def assert_the_main_job_runs(workspace):
    workspace.bazel("build", "//...")
    (result,) = workspace.results("//...").values()
    assert result["check"]["verdict"] == "cross-checked"
    assert result["metrics"]["latency"]["samples"]
    location = workspace.bazel("query", f"{RULES}tools:bench", "--output=location").stdout
    assert location.startswith(f"{workspace.root}.out/external/")


def test_a_release_archive(smoke, notes):
    smoke.write("MODULE.bazel", example("MODULE.bazel", notes))
    assert_the_main_job_runs(smoke)


def test_a_git_url(smoke, repository):
    smoke.write(
        "MODULE.bazel",
        f"""bazel_dep(name = "rules_iree_bench")
git_override(module_name = "rules_iree_bench", remote = "file://{repository}",
             commit = "{git(repository, "rev-parse", "HEAD")}")""",
    )
    assert_the_main_job_runs(smoke)


def test_the_registrys_template_names_the_archive(notes):
    template = (CHECKOUT / ".bcr/source.template.json").read_text()
    source = json.loads(template.replace("{VERSION}", VERSION))
    assert source["url"].endswith(f"/{ARCHIVE}")
    assert f'strip_prefix = "{source["strip_prefix"]}"' in notes


def test_a_workspace_file(smoke, notes):
    if not smoke.bazel("info", "release").stdout.startswith("release 7."):
        pytest.skip("WORKSPACE files are for Bazel 7.")
    (smoke.root / "MODULE.bazel").unlink()
    smoke.write("WORKSPACE", example("WORKSPACE", notes))
    with (smoke.root / ".bazelrc").open("a") as bazelrc:
        bazelrc.write("common --noenable_bzlmod\n")
    assert_the_main_job_runs(smoke)
    for name in ("bazel_skylib", "platforms", "rules_python"):
        declared = smoke.bazel("query", f"//external:{name}", "--output=build").stdout
        assert re.search("in iree_bench_dependencies", declared)
