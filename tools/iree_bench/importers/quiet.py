"""Silences libraries that can't be told to be quiet."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def stderr_discarded() -> Iterator[None]:
    """Native code's too. An exception's message is printed later, so it isn't lost."""
    with os.fdopen(os.dup(2)) as original, Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original.fileno(), 2)
