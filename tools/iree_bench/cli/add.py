"""Print the declaration of a model, with its checksum and its signature."""

import argparse
from typing import Any

import msgspec

from iree_bench.bazel.client import Bazel
from iree_bench.cli.argument_types import positive
from iree_bench.tables.formats import FORMATS, WEIGHT_TYPES


def _values_by_name(text: str) -> dict[str, Any]:
    try:
        return msgspec.json.decode(text, type=dict[str, Any])
    except msgspec.DecodeError as error:
        raise argparse.ArgumentTypeError('give a JSON object, such as {"axes": [0, 2]}') from error


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        metavar="PATH_OR_URL",
        help="A model's file, folder or URL, or hf://OWNER/NAME[@REVISION][/PATH] on Hugging Face.",
    )
    parser.add_argument("--name", help="The target's name. Defaults to the file's.")
    parser.add_argument(
        "--write",
        action="store_true",
        help="Add it and a benchmark to MODULE.bazel and the package's BUILD file.",
    )
    parser.add_argument(
        "--shapes",
        metavar="SIZE",
        type=positive,
        nargs="+",
        default=[],
        help="With --write, the sizes at which to benchmark a ? in --inputs.",
    )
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
    add("--external_parameters", action="store_true", help="Keep the weights outside the module.")
    add("--weights", choices=WEIGHT_TYPES, help="How a transformers or timm model stores them.")
    add(
        "--context_length",
        metavar="TOKENS",
        type=int,
        help="A causal language model's. Defaults to 256. With 0, it doesn't generate.",
    )


def main(arguments: argparse.Namespace, bazel: Bazel) -> int:
    # Here, since Hugging Face's client would slow the start of every other command.
    from iree_bench.declare import adding

    given = {name: vars(arguments)[name] for name in adding.Request._fields}
    print(adding.declare(bazel, adding.Request(**given)))
    return 0
