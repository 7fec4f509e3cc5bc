"""A user's workspace, outside the checkout, driven through bazelw."""

import contextlib
import dataclasses
import json
import os
import re
import subprocess
import tempfile
import textwrap
from pathlib import Path

README = Path("README.md").resolve()
CHECKOUT = README.parent
HOME = Path(os.getenv("IREE_BENCH_HOME") or Path.home() / ".cache/rules_iree_bench")
RULES = "@rules_iree_bench//"
LOAD = f"""load("{RULES}bench_rules:defs.bzl", "iree_benchmark", "iree_benchmark_suite",
     "iree_cc_library", "iree_device", "iree_import", "iree_model", "iree_module", "iree_platform",
     "iree_toolchain")
P = "{RULES}platforms:"
QUICK = ["--benchmark_min_time=1x", "--benchmark_min_warmup_time=0"]
"""
ABS = """func.func @abs(%x: tensor<8xf32>) -> tensor<8xf32> {
  %y = math.absf %x : tensor<8xf32>
  return %y : tensor<8xf32>
}"""


def example(name, markdown):
    """The code block that begins with this file's name."""
    return re.search(rf"```starlark\n(# {name}\n.*?)```", markdown, re.DOTALL)[1]


def readme_example(name, rules=CHECKOUT):
    return example(name, README.read_text()).replace("../rules_iree_bench", str(rules))


@contextlib.contextmanager
def scratch_folder():
    """Not under TEST_TMPDIR, which is long, and inside the checkout's own output tree."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder)


def git(folder, *arguments):
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.check_output(["git", "-C", folder, *author, *arguments], text=True).strip()


@dataclasses.dataclass
class Workspace:
    root: Path
    environment: dict = dataclasses.field(default_factory=dict)
    rules: Path = CHECKOUT
    # With this, only the first workspace installs the wheels and builds the emulator.
    disk_cache: Path | str = HOME / "disk-cache"

    def __post_init__(self):
        self.write("MODULE.bazel", readme_example("MODULE.bazel", self.rules))
        self.write(
            ".bazelrc",
            f"startup --output_base={self.root}.out --max_idle_secs=120\n"
            "# A short-lived server gains only from optimising its hottest Java, the hashing.\n"
            "startup --host_jvm_args=-XX:Tier4InvocationThreshold=200000\n"
            "startup --host_jvm_args=-XX:Tier4MinInvocationThreshold=20000\n"
            "startup --host_jvm_args=-XX:Tier4CompileThreshold=300000\n"
            f"import {self.rules}/tools/cache/bazelrc\n"
            f"build --disk_cache={self.disk_cache}\n"
            "# Or the sandbox would hide rules that are under /tmp.\n"
            "build --sandbox_add_mount_pair=/tmp\n",
        )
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
        module = readme_example("MODULE.bazel", self.rules)
        self.write("MODULE.bazel", module + extension + textwrap.dedent(text))

    def full_environment(self):
        ours = ("TEST_", "RUNFILES_", "PYTHON", "JAVA_RUNFILES", "XML_")
        inherited = {key: value for key, value in os.environ.items() if not key.startswith(ours)}
        return inherited | self.environment

    def start(self, *arguments):
        """In a process group of its own, as a terminal would."""
        command = [self.rules / "bazelw", *arguments]
        return subprocess.Popen(
            command, cwd=self.root, env=self.full_environment(), process_group=0
        )

    def bazel(self, *arguments, status=0, folder="."):
        finished = subprocess.run(
            [self.rules / "bazelw", *arguments],
            cwd=self.root / folder,
            env=self.full_environment(),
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
