"""Each way to depend on the rules runs tests/smoke."""

import hashlib
import io
import json
import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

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
EMULATED = """
iree_model(name = "m", src = "abs.mlir")
iree_module(name = "module", src = ":m", platform = P + "riscv64")
iree_benchmark(name = "counted", module = ":module")
iree_cc_library(name = "library", src = ":m", platform = P + "cortex_m4")
iree_benchmark(name = "estimated", module = ":library")
"""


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
def workspace(folder):
    yield (made := Workspace(folder / "smoke"))
    made.bazel("shutdown")


@pytest.fixture
def smoke(workspace):
    """Afresh for each test, but for its Bazel server and its outputs."""
    shutil.rmtree(workspace.root)
    shutil.copytree(CHECKOUT / "tests/smoke", workspace.root)
    return Workspace(workspace.root)


@pytest.fixture
def mirrored(smoke, repository, server):
    """Flags with which all that would come from GitHub comes from the server."""
    smoke.write("MODULE.bazel", readme_example("MODULE.bazel", repository))
    ours = "astral-sh|hermeticbuild|mamba-org"
    mirror = smoke.write("mirror.cfg", f"rewrite github.com/(({ours})/.*) {server.url}/$1")
    yield [f"--experimental_downloader_config={mirror}", "--repository_cache="]
    git(repository, "checkout", ".")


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
    (copied,) = workspace.root.with_suffix(".out").glob("external/*[~+]iree_bench_python/")
    find_pip = [(copied / "ORIGINAL").read_text(), "-Ic", "import pip; print(*pip.__path__)"]
    (library,) = copied.glob("lib/python3*")
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz", compresslevel=1) as archive:
        archive.add(copied / "bin", "python/bin")
        archive.add(copied / "lib", "python/lib")
        pip = subprocess.check_output(find_pip, text=True).strip()
        archive.add(pip, f"python/lib/{library.name}/site-packages/pip")
    return packed.getvalue()


@pytest.mark.slow
def test_the_pinned_python_comes_from_a_mirror(smoke, repository, server, mirrored):
    smoke.bazel("build", "--nobuild", "//...")
    archive = standalone_python(smoke)
    flags = [*mirrored, "--repo_env=IREE_BENCH_PYTHON="]
    assert "can't download its Python from" in smoke.error("//...", *flags)

    path, _ = server.requests[-1]
    server.files[path] = archive
    assert "Checksum was" in smoke.error("//...", *flags)

    # The real archive can't be had without GitHub, so this copy of the rules pins the stand-in.
    rule, digest = repository / "bench_rules/private/repos/python.bzl", hashlib.sha256(archive)
    rule.write_text(re.sub("[0-9a-f]{64}", digest.hexdigest(), rule.read_text()))
    smoke.bazel("test", "//...", *flags)
    (original,) = smoke.root.with_suffix(".out").glob("external/*[~+]iree_bench_python/ORIGINAL")
    assert original.read_text().endswith("/pinned/python/bin/python3")


def as_qemus_release(program, name):
    """A .tar.zst, whose blocks are stored as they are, since Python has no compressor for that."""
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w", dereference=True) as archive:
        archive.add(program, f"./{name}")
    data, size = packed.getvalue(), 1 << 17
    blocks = [data[start : start + size] for start in range(0, len(data), size)] + [b""]
    headed = [(len(each) << 3 | (not each)).to_bytes(3, "little") + each for each in blocks]
    return b"".join([bytes.fromhex("28b52ffd0038"), *headed])


@pytest.fixture
def with_traps_on_path(tmp_path):
    """A flag for a PATH that has no micromamba, and has programs that must never be taken."""
    for program in Path("/usr/bin").iterdir():
        if not program.name.startswith(("micromamba", "qemu-", "llvm-")):
            (tmp_path / program.name).symlink_to(program)
    for name in ("qemu-riscv64", "llvm-mca", "llvm-objdump"):
        (tmp_path / name).symlink_to(shutil.which("false"))
    return f"--repo_env=PATH={tmp_path}"


@pytest.mark.slow
def test_the_pinned_qemu_comes_from_a_mirror(
    smoke, repository, server, mirrored, with_traps_on_path
):
    smoke.package("emulated", EMULATED)
    (expected,) = smoke.results("//emulated:counted").values()
    (own,) = smoke.root.with_suffix(".out").glob("external/*[~+]iree_bench_qemu/bin")
    programs = shutil.copytree(own, smoke.root.with_name("qemu"))
    # A new text, or a QEMU that is already the pinned one wouldn't be fetched again.
    rule = repository / "bench_rules/private/repos/qemu.bzl"
    rule.write_text(text := rule.read_text() + "\n")
    flags = [*mirrored, "--repo_env=IREE_BENCH_QEMU=", with_traps_on_path]
    assert "can't download its QEMU from" in smoke.error("//emulated:counted", *flags)

    # The real archives can't be had without GitHub, so this copy of the rules pins stand-ins.
    first, _ = server.requests[-1]
    for program in programs.iterdir():
        architecture = program.name.removeprefix("qemu-")
        path = first.replace("-aarch64-", f"-{architecture}-")
        server.files[path] = as_qemus_release(program, Path(path).name.rpartition("-")[0])
        digest = hashlib.sha256(server.files[path]).hexdigest()
        text = re.sub(f'(?<="{architecture}": ")[0-9a-f]{{64}}', digest, text)
    assert "Checksum was" in smoke.error("//emulated:counted", *flags)
    rule.write_text(text)
    (result,) = smoke.results("//emulated:counted", flags=flags).values()
    assert result["versions"]["emulator_origin"] == "pinned"
    assert result["metrics"]["kernel_instructions"] == expected["metrics"]["kernel_instructions"]


@pytest.mark.slow
def test_the_pinned_llvm_needs_no_conda_on_the_machine(
    smoke, repository, server, mirrored, with_traps_on_path
):
    def result():
        rule.write_text(rule.read_text() + "\n")  # So that it is fetched again.
        flags = [*mirrored, "--repo_env=IREE_BENCH_LLVM=", with_traps_on_path]
        return smoke.results("//emulated:estimated", flags=flags)["estimated"]

    rule = repository / "bench_rules/private/repos/llvm.bzl"
    smoke.package("emulated", EMULATED)
    assert "estimated_cycles" not in (without := result())["metrics"]
    assert "llvm-mca wasn't found" in json.dumps(without)

    client = Path(shutil.which("micromamba") or os.devnull).read_bytes()
    if hashlib.sha256(client).hexdigest() not in rule.read_text():
        pytest.skip("This machine lacks the pinned micromamba, which the mirror would serve.")
    server.files[server.requests[-1][0]] = client
    assert result()["metrics"]["estimated_cycles"]["samples"][0] > 0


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
