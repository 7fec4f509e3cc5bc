"""Runs a source that is a Python script: a function in it returns a model and example inputs."""

import contextlib
import inspect
import random
import runpy
import shutil
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from iree_bench.base import signature
from iree_bench.base.errors import UserError, shorten
from iree_bench.sources import sniffing
from iree_bench.sources.source import Source


def is_script(source: Source) -> bool:
    return sniffing.by_contents(source.path) == sniffing.PYTHON


def side_files(source: Source) -> list[Path]:
    return sorted({*source.side_files} - {source.path})


def _lay_out(source: Source, folder: Path) -> Path:
    """Puts the script and its side files together, though some may be generated or downloaded."""
    folder.mkdir()
    for file in side_files(source):
        is_nearby = file.is_relative_to(source.path.parent)
        link = folder / (file.relative_to(source.path.parent) if is_nearby else file.name)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(file.absolute())
    return Path(shutil.copy(source.path, folder))


@contextlib.contextmanager
def blamed(source: Source) -> Iterator[None]:
    """Turns whatever the user's code raises into an error that gives its line."""
    try:
        yield
    except UserError:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [each.lineno for each in frames if Path(each.filename).name == source.path.name]
        raise UserError(
            f"{source.name}{f':{lines[-1]}' if lines else ''} raised {type(error).__name__}:"
            f" {shorten(error)}",
            "It can import its framework, numpy and the files in data. Give it more packages with"
            " requirements."
            if isinstance(error, ImportError | FileNotFoundError)
            else "Correct it.",
        ) from error


def load(source: Source, entry_function: str | None, scratch: Path) -> tuple[Any, tuple[Any, ...]]:
    """The model and its example inputs."""
    script = _lay_out(source, scratch / "script")
    sys.path.insert(0, str(script.parent))
    # The import and the reference each run it, and must get the same weights.
    random.seed(0)
    np.random.seed(0)
    with blamed(source), contextlib.chdir(script.parent), contextlib.redirect_stdout(sys.stderr):
        names = runpy.run_path(str(script), run_name=script.stem)
        own = {
            name: value
            for name, value in names.items()
            if not name.startswith("_") and getattr(value, "__module__", None) == script.stem
        }
        factories = [name for name, value in own.items() if _takes_no_arguments(value)]
        name = signature.choose_function(entry_function, factories, list(own))
        returned = own[name]()
    if not (isinstance(returned, tuple) and len(returned) == 2 and callable(returned[0])):
        raise UserError(
            f"{name}() in {source.name} returned {type(returned).__name__}.",
            "Return the model, and a tuple of example inputs.",
        )
    model, examples = returned
    return model, tuple(examples) if isinstance(examples, tuple | list) else (examples,)


def _takes_no_arguments(value: object) -> bool:
    if not inspect.isfunction(value):
        return False
    return all(
        each.default is not each.empty for each in inspect.signature(value).parameters.values()
    )
