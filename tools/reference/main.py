"""main.py KIND OUTPUT INPUT...: writes one of the generated files."""

import sys
from pathlib import Path

from reference import commands, rules, tables

_RULES = """# Reference

This page is generated from the source by `bazelw run //docs:update`. **Bold** marks what must be
given."""
_COMMANDS = """# The `bench` command

This page is generated from `bench --help` by `bazelw run //docs:update`. To run a command:

```sh
./bazelw run //tools:bench -- COMMAND ARGUMENTS                   # In this repository.
bazel run @rules_iree_bench//tools:bench -- COMMAND ARGUMENTS     # In your own workspace.
```

Paths are relative to the folder that you are in. `--flagfile=FILE` reads more arguments from a
file, one on each line."""


def main(kind: str, output: str, *inputs: str) -> None:
    if kind == "reference":
        blocks = [_RULES, *rules.render(map(Path, inputs)), *tables.for_markdown()]
    elif kind == "commands":
        blocks = [_COMMANDS, *commands.render(Path(inputs[0]))]
    else:
        blocks = [*tables.for_starlark()]
    Path(output).write_text("\n\n".join(blocks) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
