"""For a source whose name doesn't tell its format: hands over to the peer for what was found."""

import json
import os
import sys
from pathlib import Path

if __name__ == "__main__":
    folder = json.loads(sys.argv[1])["model"]
    (model,) = Path(folder).glob("model.*")  # Its suffix is the format's name.
    peer = Path(__file__).with_name(f"{model.suffix[1:]}_peer")
    os.execv(peer, [str(peer), *sys.argv[1:]])
