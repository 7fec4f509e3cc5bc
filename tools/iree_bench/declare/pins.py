"""Records the checksums of the catalog's published files."""

import ast
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from iree_bench.base import files
from iree_bench.base.errors import UserError, listing, say, shorten
from iree_bench.bazel import starlark
from iree_bench.bazel.client import Bazel, workspace_root
from iree_bench.net import download
from iree_bench.sources import sniffing

_ASSIGNMENT = "\nPINS = "


def read_pins(path: Path) -> dict[str, str]:
    try:
        return dict(ast.literal_eval(files.read_text(path).partition(_ASSIGNMENT)[2]))
    except (MemoryError, RecursionError, SyntaxError, TypeError, ValueError) as error:
        raise UserError(
            f"{path} can't be read: {shorten(error)}.", "Make PINS a plain dict of strings again."
        ) from error


def add_pin(path: Path, url: str, sha256: str) -> None:
    pins = starlark.literal(dict(sorted((read_pins(path) | {url: sha256}).items())))
    heading = files.read_text(path).partition(_ASSIGNMENT)[0]
    files.write(path, f"{heading}{_ASSIGNMENT}{pins}\n".encode())


def _published_urls(bazel: Bazel) -> dict[str, str]:
    """The URL of each model's published file, by the model's name."""
    listed = bazel.output(
        "query", "kind(published_file, //models:*)", "--output=streamed_jsonproto"
    )
    targets = [
        {each["name"]: each.get("stringValue") for each in json.loads(line)["rule"]["attribute"]}
        for line in listed.splitlines()
    ]
    return {target["model"]: target["url"] for target in targets if target["url"]}


def _pin(url: str, pins_file: Path, repository_cache: Path | None) -> str:
    with download.downloaded(url) as path:
        sniffing.refuse_unusable(path, url, "a model")
        sha256 = files.sha256(path)
        add_pin(pins_file, url, sha256)
        download.hand_to_bazel(path, sha256, repository_cache)
    return sha256


def pin_models(bazel: Bazel, wanted: Sequence[str], tell: Callable[[str], None]) -> list[str]:
    """Tells of each model as it is pinned, and returns those that couldn't be."""
    pins_file = workspace_root() / "models" / "pins.bzl"
    if not pins_file.exists():
        raise UserError(
            "This workspace has no catalog.",
            "Run it in a checkout of rules_iree_bench. For a model of your own, use `bench add`.",
        )
    pins, urls = read_pins(pins_file), _published_urls(bazel)
    models = [name.rpartition(":")[2] for name in wanted] or sorted(urls)
    if unknown := [name for name in models if name not in urls]:
        raise UserError(
            f"{listing(unknown)} has no published file.", f"Name any of: {listing(urls)}."
        )

    cache, unreachable, failed = bazel.repository_cache(), set(), []
    for name in models:
        url = urls[name]
        if url in pins:
            tell(f"{name}: pinned already")
        elif (host := urlsplit(url).netloc) in unreachable:
            failed.append(name)
        else:
            try:
                tell(f"{name}: {_pin(url, pins_file, cache)}")
            except UserError as error:
                say(f"{name}: {error}")
                failed.append(name)
                if isinstance(error, download.UnreachableError):
                    unreachable.add(host)
    return failed
