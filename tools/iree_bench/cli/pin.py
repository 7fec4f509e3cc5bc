"""bench pin"""

import argparse
import ast
import json
import sys
from pathlib import Path
from urllib.parse import urlsplit

from iree_bench import files
from iree_bench.cli import download
from iree_bench.cli.bazel import Bazel, workspace_root
from iree_bench.cli.declaration import quote
from iree_bench.errors import UserError, listing, shorten
from iree_bench.sources import formats

HELP = "Download the catalog's published files, and record their checksums in models/pins.bzl."

_ASSIGNMENT = "\nPINS = "


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "models", nargs="*", help="Default: all that have none, which is tens of GB."
    )


def read_pins(path: Path) -> dict[str, str]:
    try:
        return dict(ast.literal_eval(path.read_text().partition(_ASSIGNMENT)[2]))
    except (SyntaxError, TypeError, ValueError) as error:
        raise UserError(
            f"{path} can't be read: {shorten(error)}.", "Make PINS a plain dict of strings again."
        ) from error


def add_pin(path: Path, url: str, sha256: str) -> None:
    pins = read_pins(path) | {url: sha256}
    rows = "".join(f"    {quote(url)}: {quote(pins[url])},\n" for url in sorted(pins))
    heading = path.read_text().partition(_ASSIGNMENT)[0]
    with files.replacing(path) as partial:
        partial.write_text(f"{heading}{_ASSIGNMENT}{{\n{rows}}}\n")


def _published_urls(bazel: Bazel) -> dict[str, str]:
    """By the model's name."""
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
        formats.refuse_impostor(path, url)
        sha256 = files.sha256(path)
        add_pin(pins_file, url, sha256)
        download.hand_to_bazel(path, sha256, repository_cache)
    return sha256


def main(arguments: argparse.Namespace, bazel: Bazel) -> int:
    pins_file = workspace_root() / "models" / "pins.bzl"
    if not pins_file.exists():
        raise UserError(
            "This workspace has no catalog.",
            "Run it in a checkout of rules_iree_bench. For a model of your own, use `bench add`.",
        )
    pins, urls = read_pins(pins_file), _published_urls(bazel)
    models = [name.rpartition(":")[2] for name in arguments.models] or sorted(urls)
    if unknown := [name for name in models if name not in urls]:
        raise UserError(
            f"{listing(unknown)} has no published file.", f"Name any of: {listing(urls)}."
        )

    cache, unreachable, failed = bazel.repository_cache(), set(), []
    for name in models:
        url = urls[name]
        if url in pins:
            print(f"{name}: pinned already")
        elif (host := urlsplit(url).netloc) in unreachable:
            failed.append(name)
        else:
            try:
                print(f"{name}: {_pin(url, pins_file, cache)}")
            except UserError as error:
                print(f"{name}: {error}", file=sys.stderr)
                failed.append(name)
                if isinstance(error, download.UnreachableError):
                    unreachable.add(host)
    if failed:
        print(f"Not pinned: {', '.join(failed)}.", file=sys.stderr)
    return int(bool(failed))
