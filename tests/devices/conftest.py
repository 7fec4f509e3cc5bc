import os

import pytest

from tests.devices.peers import Board, Phone
from tests.support.workspace import scratch_folder


def _running(kind):
    with scratch_folder() as folder, pytest.MonkeyPatch.context() as patch:
        peer = kind(folder)
        for name, value in peer.environment.items():
            patch.setenv(name, value)
        patch.setenv("PATH", str(folder / "client"), prepend=os.pathsep)
        yield peer
        peer.stop()


@pytest.fixture(scope="session")
def board():
    yield from _running(Board)


@pytest.fixture(scope="session")
def phone():
    yield from _running(Phone)


@pytest.fixture(params=["board", "phone"])
def peer(request):
    """Whatever a test does to it, it must be left clean."""
    peer = request.getfixturevalue(request.param)
    yield peer
    assert peer.is_clean()
    peer.reset()
