"""For a source whose name doesn't tell its format: looks inside, and hands over to its importer."""

import os
import sys
import tempfile
from pathlib import Path

from iree_bench.base.errors import UserError
from iree_bench.contracts.importing import AnyRequest
from iree_bench.stages import framework, program


def _hand_over(request: AnyRequest) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        source = framework.opened(request.source, Path(scratch))
    importer = Path(__file__).with_name(source.format)
    # Only the light importers are here, so that no one installs a framework unasked.
    if not importer.exists():
        raise UserError(
            f"{source.name} holds {source.format}, and its name doesn't say so.",
            f'Add format = "{source.format}".',
        )
    os.execv(importer, [str(importer), *sys.argv[1:]])


if __name__ == "__main__":
    program.serve(AnyRequest, _hand_over)
