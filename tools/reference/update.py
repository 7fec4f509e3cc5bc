"""update.py GENERATED: replaces docs/reference.md."""

import os
import shutil
import sys
from pathlib import Path

if __name__ == "__main__":
    docs = Path(os.environ["BUILD_WORKSPACE_DIRECTORY"], "docs")
    shutil.copyfile(sys.argv[1], docs / ".reference.md")
    (docs / ".reference.md").replace(docs / "reference.md")
