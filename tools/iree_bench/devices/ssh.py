"""A board that the machine's own `ssh` reaches."""

import contextlib
import os
import re
import shlex
from collections.abc import Iterator

from iree_bench.base import process
from iree_bench.base.errors import Interruption, shorten
from iree_bench.devices.hardware import LOOPBACK, free_port
from iree_bench.devices.remote import Remote

_ADDRESS = re.compile(r"(\w[\w.-]*@)?(\w[\w.-]*|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?", re.ASCII)
# ssh takes the first value that it finds, so no configuration file can change these.
_OPTIONS = [
    "BatchMode=yes",
    "StrictHostKeyChecking=yes",
    "NoHostAuthenticationForLocalhost=no",
    "ControlPersist=no",
    "RemoteCommand=none",
    "RequestTTY=no",
    "ServerAliveInterval=20",
]


class Ssh(Remote):
    default_folder = ".cache"

    @property
    def reaching_remedy(self) -> str:
        return (
            f"Make `ssh ssh://{self._address()}` log in with no question, by a key that it has"
            " and to a host that it knows."
        )

    def _address(self) -> str:
        address = self.settings.given_address()
        if not (address and _ADDRESS.fullmatch(address)):
            wrong = f"{shorten(address)!r} is no address." if address else "It has no address."
            raise Interruption(
                f"ssh can't reach {self.name}. {wrong}",
                f"Give [USER@]HOST[:PORT] with {self.settings.how_to_address}.",
            )
        return address

    def _ssh(self, *options: str) -> list[str]:
        config = os.environ.get("IREE_BENCH_SSH_CONFIG")
        return [
            *("ssh", *options, *(["-F", config] if config else [])),
            *(f"-o{option}" for option in _OPTIONS),
            *("-S", str(self.local_folder / "ssh"), "--", f"ssh://{self._address()}"),
        ]

    def shell_command(self, script: str, *, is_first: bool = False) -> list[str]:
        # All share the first one's connection, since each login would take a small board a while.
        role = f"-oControlMaster={'yes' if is_first else 'no'}"
        return [*self._ssh(role), f"exec sh -c {shlex.quote(script)}"]

    @contextlib.contextmanager
    def forwarding(self, port: int) -> Iterator[int]:
        """The forwarding needs no clean-up, since it ends with the connection."""
        near = free_port()
        route = f"{LOOPBACK}:{near}:{LOOPBACK}:{port}"
        process.run(self._ssh("-O", "forward", "-L", route), remedy="Run again.")
        yield near
