import dataclasses
import os
from pathlib import Path

import pytest

from cache.local_cache import LocalCache, can_serve
from tests.cache.project import new_project, recording, writing_to
from tests.support.workspace import Workspace, scratch_folder

# A user's package mirrors.
SETTINGS = [".condarc", ".config/pip", ".mambarc", ".pip"]


@dataclasses.dataclass
class Machine:
    """A project after its first build, and what that did."""

    project: Workspace
    ran: set
    results: dict
    downloaded: set
    installed: set


def first_build(project, cache, *flags):
    with recording(cache) as ran:
        project.bazel("build", "//...", *writing_to(cache), *flags)
        results = project.results("//...", flags=[*writing_to(cache), *flags])
    outputs = (project.root / "bazel-out").glob("*/bin/*")
    wheels = (project.root / "bazel-out").glob("*/bin/external/*/tools/locks/*/site-packages/*")
    installed = {path.parts[-3] for path in wheels}
    return Machine(project, ran, results, {path.name for path in outputs}, installed)


@pytest.fixture(scope="session")
def folder():
    with scratch_folder() as folder:
        yield folder


@pytest.fixture(scope="session")
def cache(folder):
    if not can_serve():
        pytest.skip("These tests need nginx on PATH.")
    with LocalCache(folder / "cache") as cache:
        yield cache


@pytest.fixture(scope="session")
def first(folder, cache):
    with new_project(folder / "first") as project:
        yield first_build(project, cache)


@pytest.fixture(scope="session")
def second(folder, cache, first):
    home = folder / "another/home"
    (home / ".config").mkdir(parents=True)
    for name in SETTINGS:
        if (Path.home() / name).exists():
            (home / name).symlink_to(Path.home() / name)
    environment = {
        "HOME": str(home),
        "IREE_BENCH_HOME": str(folder / "another/tools"),
        "LOGNAME": "another",
        "PATH": f"{home}/bin:{os.environ['PATH']}",
        "USER": "another",
    }
    with new_project(folder / "another/deeper/second", environment) as project:
        # Bazel's server takes ~ from the password file, not from HOME.
        with (project.root / ".bazelrc").open("a") as bazelrc:
            bazelrc.write(f"startup --host_jvm_args=-Duser.home={home}\n")
        yield first_build(project, cache, "--config=ci")
