"""Reads protobuf's text format as Bazel prints it, a field to a line.

protobuf's own parser needs the schema, which only Stardoc's sources have.
"""

import ast
import collections
import dataclasses


@dataclasses.dataclass
class Message:
    values: dict[str, str] = dataclasses.field(default_factory=dict)
    children: dict[str, list["Message"]] = dataclasses.field(
        default_factory=lambda: collections.defaultdict(list)
    )

    def __getitem__(self, name: str) -> str:
        return self.values.get(name, "")


def parse(text: str) -> Message:
    open_messages = [Message()]
    for line in filter(None, map(str.strip, text.split("\n"))):
        if line == "}":
            open_messages.pop()
        elif line.endswith("{"):
            child = Message()
            open_messages[-1].children[line.removesuffix(" {")].append(child)
            open_messages.append(child)
        else:
            name, _, value = line.partition(": ")
            is_string = value.startswith('"')
            value = ast.literal_eval(f"b{value}").decode() if is_string else value
            open_messages[-1].values[name] = value
    return open_messages[0]
