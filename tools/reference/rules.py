"""Renders what starlark_doc_extract found as Markdown."""

import inspect
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from reference import markdown, textproto
from reference.textproto import Message


def _prose(message: Message, field: str = "doc_string") -> str:
    return inspect.cleandoc(message[field])


def _row(name: str, entry: Message) -> list[str]:
    meaning = entry["doc_string"]
    if not meaning:
        sys.exit(f"{name} has no documentation. Give it some.")
    return [f"**`{name}`**" if entry["mandatory"] else f"`{name}`", meaning]


def _section(title: str, item: Message, kind: str, entries: Iterable[Message]) -> Iterator[str]:
    yield f"### {title}"
    yield _prose(item)
    rows = [
        _row("**kwargs" if entry["name"] == "kwargs" else entry["name"], entry)
        for entry in entries
        # Since Bazel 8, a rule lists the attributes common to all.
        if not entry["natively_defined"]
    ]
    if rows:
        yield markdown.table([kind, "Meaning"], rows)


def _module(module: Message) -> Iterator[str]:
    path = re.sub(r"^.*//", "", module["file"])
    yield f"## @rules_iree_bench//{path}"
    yield _prose(module, "module_docstring")
    callables = [
        (each["function_name"], each, "parameter") for each in module.children["func_info"]
    ]
    callables += [(each["rule_name"], each, "attribute") for each in module.children["rule_info"]]
    for name, item, field in sorted(callables, key=lambda each: each[0]):
        yield from _section(name, item, "Attribute", item.children[field])
    for item in module.children["provider_info"]:
        yield from _section(item["provider_name"], item, "Field", item.children["field_info"])
    for extension in module.children["module_extension_info"]:
        yield _prose(extension)
        for tag in extension.children["tag_class"]:
            title = f"{extension['extension_name']}.{tag['tag_name']}"
            yield from _section(title, tag, "Attribute", tag.children["attribute"])


def render(modules: Iterable[Path]) -> Iterator[str]:
    """The blocks of the page."""
    for path in modules:
        yield from filter(None, _module(textproto.parse(path.read_text())))
