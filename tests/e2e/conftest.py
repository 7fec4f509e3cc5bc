import tempfile
from pathlib import Path

import pytest

from tests.e2e.workspace import Workspace


@pytest.fixture(scope="session")
def new_workspace():
    made = []
    # Not under TEST_TMPDIR, which is inside the checkout's own output tree.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:

        def make():
            made.append(Workspace(Path(folder, f"workspace{len(made)}")))
            return made[-1]

        yield make
        for workspace in made:
            workspace.bazel("shutdown")


@pytest.fixture(scope="session")
def workspace(new_workspace):
    return new_workspace()
