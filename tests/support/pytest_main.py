"""The main program of every Python test."""

import os
import sys

import hypothesis
import pytest

from tests.support.rationing import Rationing

if __name__ == "__main__":
    scratch = os.environ["TEST_TMPDIR"]
    os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = f"{scratch}/hypothesis"
    hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
    hypothesis.settings.load_profile("seeded")
    only = os.environ.get("TESTBRIDGE_TEST_ONLY", "")
    options = [
        *("-p", "no:cacheprovider", "-p", "no:hypothesispytest", "--import-mode=importlib"),
        *("-c", "/dev/null", "--rootdir=.", "--tb=short", f"--basetemp={scratch}/pytest"),
        *("-o", "markers=slow: it is left to a manual target"),
        f"--junitxml={os.environ['XML_OUTPUT_FILE']}",
        f"-k={only}",
    ]
    rationing = Rationing(
        int(os.getenv("CASES_OFFSET", "0")), float(os.getenv("CASES_DEADLINE", "inf"))
    )
    status = pytest.main([*options, *sys.argv[1:]], plugins=[rationing])
    sys.exit(0 if only and status == pytest.ExitCode.NO_TESTS_COLLECTED else status)
