"""Runs `serve` on a free port, for the tests and the speed benchmark."""

import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path
from typing import Self

_SERVE = Path(__file__).resolve().with_name("serve")


def can_serve() -> bool:
    """Whether this machine has nginx, or a way to get it."""
    return any(map(shutil.which, ["nginx", "apt-get"]))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def wait_for_port(port: int, server: subprocess.Popen[bytes]) -> None:
    while server.poll() is None:
        with contextlib.suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.05)
    raise ChildProcessError(f"{server.args!r} ended before it listened. Its error is above.")


class LocalCache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._port = free_port()
        self.entries = folder / "entries"
        self.url = f"http://127.0.0.1:{self._port}"

    def __enter__(self) -> Self:
        command = [str(_SERVE), str(self._port), str(self._folder)]
        self._server = subprocess.Popen(command, process_group=0)
        wait_for_port(self._port, self._server)
        return self

    def __exit__(self, *_: object) -> None:
        self.send(signal.SIGKILL)
        self._server.wait()

    def send(self, signal_number: int) -> None:
        """To nginx and its workers."""
        if self._server.returncode is None:
            os.killpg(self._server.pid, signal_number)

    def requests(self) -> list[tuple[str, str, str]]:
        """The method, the entry and the status of each so far."""
        log = (self._folder / "access.log").read_text()
        return re.findall(r'"(\w+) /(\S+) HTTP/[\d.]+" (\d+)', log)
