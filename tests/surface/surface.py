"""Lists what is public, as lines like those of released.txt."""

import re
from pathlib import Path

from reference import commands, textproto

RELEASED = {
    line for line in Path(__file__).with_name("released.txt").read_text().splitlines()
    if not line.startswith("#")
}  # fmt: skip


def released(*kinds):
    found = {line for line in RELEASED if line.split()[0] in kinds}
    assert {line.split()[0] for line in found} == set(kinds)
    return found


def _members(kind, owner, entries):
    for entry in entries:
        yield f"{kind} {owner}.{entry['name']}"
        if kind == "attribute" and not entry["mandatory"]:
            yield f"optional {owner}.{entry['name']}"


def of_starlark(extracted):
    """From the files of starlark_doc_extract."""
    for path in extracted:
        module = textproto.parse(path.read_text()).children
        symbols = [
            (e["function_name"], "attribute", e.children["parameter"]) for e in module["func_info"]
        ]
        symbols += [
            (e["rule_name"], "attribute", e.children["attribute"]) for e in module["rule_info"]
        ]
        symbols += [
            (e["rule_name"], "attribute", e.children["attribute"])
            for e in module["repository_rule_info"]
        ]
        symbols += [
            (e["provider_name"], "field", e.children["field_info"]) for e in module["provider_info"]
        ]
        for extension in module["module_extension_info"]:
            for tag in extension.children["tag_class"]:
                name = f"{extension['extension_name']}.{tag['tag_name']}"
                symbols.append((name, "attribute", tag.children["attribute"]))
        for name, kind, entries in symbols:
            yield f"symbol {path.stem}.bzl {name}"
            yield from _members(kind, name, entries)


def of_commands(bench):
    for command in commands.read(bench):
        name = " ".join(command.words)
        yield f"command {name}"
        for written in command.arguments:
            yield f"argument {name} {(option := written.split()[0])}"
            for choices in re.findall(r"\{(.*)\}", written):
                yield from (f"choice {name} {option} {each}" for each in choices.split(","))


def of_bazelrc(text):
    return {f"config {name}" for name in re.findall(r"^\w+:(\S+)", text, re.MULTILINE)}
