"""For a source whose name doesn't tell its format: hands over to the peer for what was found."""

import os
import sys
from pathlib import Path

if __name__ == "__main__":
    folder = next(word for word in sys.argv if word.startswith("--model=")).partition("=")[2]
    (model,) = Path(folder).glob("model.*")  # Its suffix is the format's name.
    peer = Path(__file__).with_name(model.suffix[1:])
    os.execv(peer, [str(peer), *sys.argv[1:]])
