"""Downloads a model's file, with its weights, from a URL or from Hugging Face."""

import contextlib
import posixpath
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, urljoin

from iree_bench.base import files
from iree_bench.declare import weight_files
from iree_bench.declare.writing import Call
from iree_bench.net import download, hub

Address = str | hub.HubPath


class RemoteFile(NamedTuple):
    address: Address
    path: Path
    sha256: str

    def repository(self, name: str) -> Call:
        """What goes in MODULE.bazel."""
        if isinstance(self.address, str):
            return Call("url_file", {"name": name, "url": self.address, "sha256": self.sha256})
        where = self.address._asdict()
        return Call("huggingface_file", {"name": name, **where, "sha256": self.sha256})


def _beside(address: Address, name: str) -> Address:
    if isinstance(address, str):
        return urljoin(address, quote(name))
    return address._replace(path=posixpath.join(posixpath.dirname(address.path), name))


@contextlib.contextmanager
def downloaded(address: Address, given: Sequence[Path]) -> Iterator[list[RemoteFile]]:
    """The model's file, and then each file of its weights that isn't among the `given`."""
    with contextlib.ExitStack() as stack:

        def get(wanted: Address) -> RemoteFile:
            if isinstance(wanted, str):
                path = stack.enter_context(download.downloaded(wanted))
            else:
                wanted, path = hub.download(wanted)
            return RemoteFile(wanted, path, files.sha256(path))

        model = get(address)
        names = weight_files.named_in(model.path, given)
        yield [model, *(get(_beside(model.address, name)) for name in names)]
