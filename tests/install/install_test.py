"""Each way to depend on the rules runs tests/smoke."""

import hashlib
import io
import json
import re
import shutil
import subprocess
import tarfile

import pytest

from speed.copying import copy_checkout
from tests.support.server import serving
from tests.support.workspace import (
    CHECKOUT,
    RULES,
    Workspace,
    example,
    git,
    readme_example,
    scratch_folder,
)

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


@pytest.mark.slow
def test_a_git_url(smoke, repository):
    smoke.write(
        "MODULE.bazel",
        f"""bazel_dep(name = "rules_iree_bench")
git_override(module_name = "rules_iree_bench", remote = "file://{repository}",
             commit = "{git(repository, "rev-parse", "HEAD")}")""",
    )
    assert_the_main_job_runs(smoke)


def standalone_python(workspace):
    """The tools' own interpreter, with pip, laid out as the pinned archive is."""
    (copied,) = workspace.root.with_suffix(".out").glob("external/*iree_bench_python/")
    find_pip = [(copied / "ORIGINAL").read_text(), "-Ic", "import pip; print(*pip.__path__)"]
    (library,) = copied.glob("lib/python3*")
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz", compresslevel=1) as archive:
        archive.add(copied / "bin", "python/bin")
        archive.add(copied / "lib", "python/lib")
        pip = subprocess.check_output(find_pip, text=True).strip()
        archive.add(pip, f"python/lib/{library.name}/site-packages/pip")
    return packed.getvalue()


@pytest.mark.slow
def test_the_pinned_python_comes_from_a_mirror(smoke, repository, server):
    smoke.write("MODULE.bazel", readme_example("MODULE.bazel", repository))
    smoke.bazel("build", "--nobuild", "//...")
    archive = standalone_python(smoke)
    mirror = smoke.write("mirror.cfg", f"rewrite github.com/(astral-sh/.*) {server.url}/$1")
    flags = [f"--experimental_downloader_config={mirror}", "--repo_env=IREE_BENCH_PYTHON="]
    assert "can't download its Python from" in smoke.error("//...", *flags)

    path, _ = server.requests[-1]
    server.files[path] = archive
    assert "Checksum was" in smoke.error("//...", *flags)

    # The real archive can't be had without GitHub, so this copy of the rules pins the stand-in.
    rule, digest = repository / "bench_rules/private/repos/python.bzl", hashlib.sha256(archive)
    rule.write_text(re.sub("[0-9a-f]{64}", digest.hexdigest(), rule.read_text()))
    smoke.bazel("test", "//...", *flags, "--repository_cache=")
    (original,) = smoke.root.with_suffix(".out").glob("external/*iree_bench_python/ORIGINAL")
    assert original.read_text().endswith("/pinned/python/bin/python3")


def test_the_registrys_template_names_the_archive(notes):
    template = (CHECKOUT / ".bcr/source.template.json").read_text()
    source = json.loads(template.replace("{VERSION}", VERSION))
    assert source["url"].endswith(f"/{ARCHIVE}")
    assert f'strip_prefix = "{source["strip_prefix"]}"' in notes


@pytest.mark.slow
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
