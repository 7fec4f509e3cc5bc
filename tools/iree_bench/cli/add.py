"""Print the declaration of a model, with its checksum and its signature."""

import argparse
from typing import Any

import msgspec

from iree_bench.bazel.client import Bazel
from iree_bench.declare import adding
from iree_bench.tables.formats import FORMATS


def _values_by_name(text: str) -> dict[str, Any]:
    try:
        return msgspec.json.decode(text, type=dict[str, Any])
    except msgspec.DecodeError as error:
        raise argparse.ArgumentTypeError('give a JSON object, such as {"axes": [0, 2]}') from error


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", metavar="PATH_OR_URL", help="A model's file or URL, or a SavedModel's folder."
    )
    parser.add_argument("--name", help="The target's name. Defaults to the file's.")
    attributes = parser.add_argument_group("iree_model's attributes, where the file needs them")
    add = attributes.add_argument
    add("--format", choices=sorted(FORMATS), help="Defaults to what the file holds.")
    add("--member", help="The model's path in an archive that holds several.")
    add("--entry_function", help="The function or signature, where there are several.")
    add("--inputs", metavar="TYPE", nargs="+", default=[], help="Each input's, such as 1x128xi32.")
    add("--outputs", metavar="TENSOR", nargs="+", default=[], help="Where to cut the graph.")
    add(
        "--fixed_inputs",
        metavar="JSON",
        type=_values_by_name,
        default={},
        help='Values for inputs that are shapes, axes or sizes, such as {"axes": [0, 2]}.',
    )
    add("--data", metavar="PATH", nargs="+", default=[], help="Side files, such as weights.")


def main(arguments: argparse.Namespace, bazel: Bazel) -> int:
    given = {name: vars(arguments)[name] for name in adding.Request._fields}
    print(adding.declare(bazel, adding.Request(**given)))
    return 0
