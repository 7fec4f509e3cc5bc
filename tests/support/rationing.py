"""A pytest plugin with which CI runs as many of the slow cases as it has time for."""

import dataclasses
import time

import pytest


@dataclasses.dataclass(eq=False)
class Rationing:
    offset: int  # Which case comes first. Those before it follow the last.
    deadline: float  # In seconds since 1970. No case starts later.

    @pytest.hookimpl(trylast=True)  # After -m and -k have chosen.
    def pytest_collection_modifyitems(self, items):
        first = self.offset % max(len(items), 1)
        items[:] = items[first:] + items[:first]

    @pytest.hookimpl(tryfirst=True)  # Before any fixture.
    def pytest_runtest_setup(self):
        if time.time() > self.deadline:
            pytest.skip("There was no time left to start it.")
