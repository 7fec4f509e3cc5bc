"""qemu.py ARCHIVE PROGRAM...: takes each program, by its name, out of a Debian package's files."""

import shutil
import sys
import tarfile
from pathlib import Path


def main(archive: str, *programs: str) -> None:
    wanted = {f"./usr/bin/{Path(program).name}": Path(program) for program in programs}
    with tarfile.open(archive, "r|*", bufsize=1 << 16) as members:
        for member in members:
            if member.name in wanted and (source := members.extractfile(member)):
                with wanted.pop(member.name).open("wb") as destination:
                    shutil.copyfileobj(source, destination)
            if not wanted:
                return


if __name__ == "__main__":
    main(*sys.argv[1:])
