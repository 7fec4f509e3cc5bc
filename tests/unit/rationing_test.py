import time
from xml.etree import ElementTree

import pytest

from tests.support.rationing import Rationing

CASES = """
import pytest, time

@pytest.mark.parametrize("name", "abcde")
def test(name):
    if name == "b":
        time.time = lambda: 2
"""


def test_cases_go_round_from_the_offset_until_the_deadline(tmp_path, monkeypatch):
    (cases := tmp_path / "rationed_test.py").write_text(CASES)
    monkeypatch.setattr(time, "time", lambda: 0)
    options = ["-c/dev/null", "-pno:cacheprovider", "-pno:hypothesispytest", "-knot [a]"]
    report = tmp_path / "report.xml"
    plugin = Rationing(offset=7, deadline=1)
    assert pytest.main([*options, f"--junitxml={report}", str(cases)], plugins=[plugin]) == 0
    ran = [(x.get("name")[-2], len(x) == 0) for x in ElementTree.parse(report).iter("testcase")]
    assert ran == [("e", True), ("b", True), ("c", False), ("d", False)]
