import os

import pytest

from tests.devices.servers import Board, Phone
from tests.support.workspace import scratch_folder


def _running(kind):
    with scratch_folder() as folder, pytest.MonkeyPatch.context() as patch:
        stand_in = kind(folder)
        for name, value in stand_in.environment.items():
            patch.setenv(name, value)
        patch.setenv("PATH", str(folder / "client"), prepend=os.pathsep)
        yield stand_in
        stand_in.stop()


@pytest.fixture(scope="session")
def board():
    yield from _running(Board)


@pytest.fixture(scope="session")
def phone():
    yield from _running(Phone)


@pytest.fixture(params=["board", "phone"])
def stand_in(request):
    """Whatever a test does to it, it must be left clean."""
    stand_in = request.getfixturevalue(request.param)
    yield stand_in
    assert stand_in.is_clean()
    stand_in.reset()
