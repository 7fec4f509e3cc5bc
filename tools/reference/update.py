"""update.py GENERATED=DESTINATION...: replaces files of the workspace."""

import os
import sys
from pathlib import Path

from iree_bench.base import files

if __name__ == "__main__":
    for pair in sys.argv[1:]:
        generated, _, destination = pair.partition("=")
        workspace = Path(os.environ["BUILD_WORKSPACE_DIRECTORY"])
        files.write(workspace / destination, Path(generated).read_bytes())
