"""An Android device that the machine's own `adb` reaches."""

import contextlib
from collections.abc import Iterator

from iree_bench.base import process
from iree_bench.devices.remote import Remote


class Adb(Remote):
    default_folder = "/data/local/tmp"

    @property
    def reaching_remedy(self) -> str:
        return (
            "Connect it, so that `adb devices` lists it. Of several, choose one by its serial with"
            f" {self.settings.how_to_address}."
        )

    def _adb(self, *words: str) -> list[str]:
        serial = self.settings.given_address()
        return ["adb", *(["-s", serial] if serial else []), *words]

    def shell_command(self, script: str, *, is_first: bool = False) -> list[str]:
        # With no terminal and no escape character, every byte passes as it is.
        return self._adb("shell", "-T", "-e", "none", "--", script)

    @contextlib.contextmanager
    def forwarding(self, port: int) -> Iterator[int]:
        made = process.run(self._adb("forward", "tcp:0", f"tcp:{port}"), remedy="Run again.")
        near = int(made.stdout)
        try:
            yield near
        finally:
            with contextlib.suppress(process.ToolError):  # It went with a lost connection.
                process.run(self._adb("forward", "--remove", f"tcp:{near}"), remedy="")
