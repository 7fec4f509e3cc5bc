import pytest

from tests.support.workspace import Workspace, scratch_folder


@pytest.fixture(scope="session")
def new_workspace():
    made = []
    with scratch_folder() as folder:

        def make():
            made.append(Workspace(folder / f"workspace{len(made)}"))
            return made[-1]

        yield make
        for workspace in made:
            workspace.bazel("shutdown")


@pytest.fixture(scope="session")
def workspace(new_workspace):
    return new_workspace()
