"""A user's workspace, outside the checkout, driven through bazelw."""

import dataclasses
import json
import os
import re
import subprocess
import textwrap
from pathlib import Path

README = Path("README.md").resolve()
CHECKOUT = README.parent
RULES = "@rules_iree_bench//"
LOAD = f"""load("{RULES}bench_rules:defs.bzl", "iree_benchmark", "iree_benchmark_suite",
     "iree_device", "iree_import", "iree_model", "iree_module", "iree_platform", "iree_toolchain")
P = "{RULES}platforms:"
QUICK = ["--benchmark_min_time=1x", "--benchmark_min_warmup_time=0"]
"""
ABS = """func.func @abs(%x: tensor<8xf32>) -> tensor<8xf32> {
  %y = math.absf %x : tensor<8xf32>
  return %y : tensor<8xf32>
}"""


def readme_example(name):
    """The README's code block that begins with this file's name."""
    block = re.search(rf"```starlark\n(# {name}\n.*?)```", README.read_text(), re.DOTALL)[1]
    return block.replace("../rules_iree_bench", str(CHECKOUT))


@dataclasses.dataclass
class Workspace:
    root: Path
    environment: dict = dataclasses.field(default_factory=dict)

    def __post_init__(self):
        self.write("MODULE.bazel", readme_example("MODULE.bazel"))
        self.write(".bazelrc", f"startup --output_base={self.root}.out --max_idle_secs=120\n")
        self.write(".bazelversion", (CHECKOUT / ".bazelversion").read_text())

    def write(self, name, contents):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return path

    def package(self, name, build, files=()):
        self.write(f"{name}/BUILD.bazel", LOAD + textwrap.dedent(build))
        for file, contents in {"abs.mlir": ABS, **dict(files)}.items():
            self.write(f"{name}/{file}", contents)

    def extend_module(self, text):
        extension = f'iree = use_extension("{RULES}bench_rules:extensions.bzl", "iree")\n'
        self.write(
            "MODULE.bazel", readme_example("MODULE.bazel") + extension + textwrap.dedent(text)
        )

    def bazel(self, *arguments, status=0, folder="."):
        ours = ("TEST_", "RUNFILES_", "PYTHON", "JAVA_RUNFILES", "XML_")
        inherited = {key: value for key, value in os.environ.items() if not key.startswith(ours)}
        finished = subprocess.run(
            [CHECKOUT / "bazelw", *arguments],
            cwd=self.root / folder,
            env=inherited | self.environment,
            capture_output=True,
            text=True,
        )
        assert finished.returncode == status, finished.stdout + finished.stderr
        return finished

    def error(self, *targets):
        """What a build that must fail prints."""
        text = self.bazel("build", "--keep_going", *targets, status=1).stderr
        assert '.py", line' not in text, text
        return text

    def bench(self, *arguments, **kwargs):
        return self.bazel("run", f"{RULES}tools:bench", "--", *arguments, **kwargs)

    def results(self, *targets, flags=(), status=0):
        """By the name of the benchmark's target."""
        output = self.root / "results.json"
        output.unlink(missing_ok=True)
        self.bench("run", *targets, "--output", output, "--", *flags, status=status)
        results = json.loads(output.read_bytes())["results"]
        return {result["target"].partition(":")[2]: result for result in results}

    def actions(self, mnemonic, expression, *flags):
        """Each action's command line. Two actions that differ in a path are both listed."""
        query = f"mnemonic({mnemonic}, deps({expression}))"
        graph = json.loads(self.bazel("aquery", query, "--output=jsonproto", *flags).stdout)
        return [action["arguments"] for action in graph.get("actions", [])]
