"""For a source whose name doesn't tell its format: looks inside, and hands over to its importer."""

import os
import sys
import tempfile
from pathlib import Path

from absl import app

from iree_bench.base import errors
from iree_bench.importers import action


def main(_argv: list[str]) -> None:
    with errors.reported_for(action.TARGET.value), tempfile.TemporaryDirectory() as scratch:
        source = action.declared_source(Path(scratch), None)
        importer = Path(__file__).with_name(source.format)
        # Only the light importers are here, so that no one installs a framework unasked.
        if not importer.exists():
            raise errors.UserError(
                f"{source.name} holds {source.format}, and its name doesn't say so.",
                f'Add format = "{source.format}".',
            )
    os.execv(importer, [str(importer), *sys.argv[1:]])


if __name__ == "__main__":
    app.run(main)
