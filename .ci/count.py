"""count.py FILE...: prints the totals of JUnit XML files and benchmark result files.

A file that doesn't exist counts as one failure, since its test never finished.
"""

import collections
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

_BY_STATUS = {"ok": "passed", "failed": "failed", "skipped": "skipped"}
_BY_TAG = {"error": "failed", "failure": "failed", "skipped": "skipped"}


def outcomes(path: Path) -> Iterator[str]:
    if not path.exists():
        yield "failed"
    elif path.suffix == ".json":
        for result in json.loads(path.read_bytes())["results"]:
            yield "passed" if result.get("known_failure") else _BY_STATUS[result["status"]]
    else:
        for case in ElementTree.parse(path).iter("testcase"):
            yield next((_BY_TAG[child.tag] for child in case if child.tag in _BY_TAG), "passed")


if __name__ == "__main__":
    totals = collections.Counter(each for name in sys.argv[1:] for each in outcomes(Path(name)))
    print(f"{totals['passed']} passed, {totals['failed']} failed, {totals['skipped']} skipped")
    sys.exit(bool(totals["failed"]))
