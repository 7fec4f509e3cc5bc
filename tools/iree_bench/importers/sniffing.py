"""For a source whose name doesn't tell its format: looks inside, and hands over to its importer."""

import os
import sys
import tempfile
from pathlib import Path

from absl import app

from iree_bench import errors
from iree_bench.importers import action


def main(_argv: list[str]) -> None:
    with errors.reported_for(action.TARGET.value), tempfile.TemporaryDirectory() as scratch:
        importer = Path(__file__).with_name(action.declared_source(Path(scratch), None).format)
    # It gets its own packages, and none of these.
    del os.environ["PYTHONPATH"]
    os.execv(importer, [str(importer), *sys.argv[1:]])


if __name__ == "__main__":
    app.run(main)
