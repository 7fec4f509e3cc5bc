"""extract_from_wheel.py WHEEL MEMBER OUTPUT"""

import difflib
import shutil
import sys
import zipfile
from pathlib import Path


def main(wheel: str, member: str, output: str) -> None:
    with zipfile.ZipFile(wheel) as archive:
        if member not in archive.namelist():
            nearest = difflib.get_close_matches(member, archive.namelist(), cutoff=0)
            sys.exit(f"{Path(wheel).name} has no {member}. Set path to one such as: {nearest}")
        with archive.open(member) as source, Path(output).open("wb") as destination:
            shutil.copyfileobj(source, destination)


if __name__ == "__main__":
    main(*sys.argv[1:])
