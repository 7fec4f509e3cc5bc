"""Writes the Starlark that declares a model."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote

from iree_bench.errors import shorten
from iree_bench.signature import Signature

_RULES = "@rules_iree_bench//bench_rules"
_HUGGING_FACE = re.compile(
    r"https://huggingface\.co/(?P<repo>[^/]+/[^/]+)/(?:resolve|blob)/(?P<revision>[^/]+)/(?P<path>[^?#]+)"
)

Attributes = Mapping[str, str | Sequence[str] | None]


def default_name(file_name: str) -> str:
    """A name that suits both a target and a repository."""
    stem = re.sub(r"(\.[a-z][a-z0-9]{0,8})+$", "", file_name.lower())
    name = re.sub(r"[^a-z0-9]+", "_", stem).strip("_")
    return name if name[:1].isalpha() else f"model_{name}".rstrip("_")


def direct_url(url: str) -> str:
    """The file itself, where the address is that of its page on Hugging Face."""
    page = _HUGGING_FACE.match(url)
    return page.expand(r"https://huggingface.co/\1/resolve/\2/\3") if page else url


def quote(text: str) -> str:
    """Bazel reads raw UTF-8, and no \\u escapes."""
    escaped = re.sub(r'["\\]', r"\\\g<0>", text)
    return '"{}"'.format(re.sub(r"[\x00-\x1f]", lambda c: f"\\{ord(c[0]):03o}", escaped))


def call(function: str, attributes: Attributes) -> str:
    def literal(value: str | Sequence[str]) -> str:
        return quote(value) if isinstance(value, str) else f"[{', '.join(map(quote, value))}]"

    lines = [f"    {key} = {literal(value)}," for key, value in attributes.items() if value]
    return "\n".join([f"{function}(", *lines, ")"])


def comment(text: object) -> str:
    return f"# {shorten(text)}"


def repository(name: str, url: str, sha256: str) -> str:
    """What goes in MODULE.bazel."""
    hub = _HUGGING_FACE.match(url)
    where = {key: unquote(value) for key, value in hub.groupdict().items()} if hub else {"url": url}
    tag = "iree.huggingface_file" if hub else "iree.url_file"
    return "\n".join([
        "# MODULE.bazel",
        f'iree = use_extension("{_RULES}:extensions.bzl", "iree")',
        call(tag, {"name": name, **where, "sha256": sha256}),
        f"use_repo(iree, {quote(name)})",
    ])  # fmt: skip


def model(
    build_file: Path, attributes: Attributes, signature: Signature, notes: Sequence[str]
) -> str:
    """What goes in the BUILD file."""
    outputs = [f"Returns {tensor}" for tensor in signature.outputs]
    inputs = [f"Takes {tensor}" for tensor in signature.inputs]
    return "\n".join([
        comment(build_file),
        f'load("{_RULES}:defs.bzl", "iree_model")\n',
        *map(comment, [*notes, *inputs, *outputs]),
        call("iree_model", attributes),
    ])  # fmt: skip
