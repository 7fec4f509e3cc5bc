"""Measures how often `bench bisect` names a planted commit. Exits with 1 if a goal is missed."""

import os
import random
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from absl import app, flags

from iree_bench.base import errors, files
from iree_bench.bazel import git
from iree_bench.bazel.client import RULES, bazel_environment, workspace_root

_COMMITS = 64
_MOST_BUILT = 8
_ELEMENTS = 51_200
_MODEL = """func.func @main(%x: {type}) -> {type} {{
  %offset = arith.constant dense<{offset:.9f}> : {type}
  %y = math.tanh %x : {type}
  %z = arith.addf %y, %offset : {type}
  return %z : {type}
}}"""
_BUILD = """load("{rules}bench_rules:defs.bzl", "iree_benchmark", "iree_model", "iree_module")
iree_model(name = "m", src = "m.mlir",
    input_data = ["x.npy"], expected_outputs = ["y.npy"], atol = 1e-3)
iree_module(name = "module", src = ":m", platform = "{rules}platforms:{platform}")
iree_benchmark(name = "benchmark", module = ":module")
"""
_AUTHOR = ["-c", "user.name=Calibration", "-c", "user.email=calibration@example.com"]


class Case(NamedTuple):
    platform: str
    trials: int
    needed: int  # Of those trials.
    more_elements: float = 0
    error: float = 0


_CASES = {
    "instructions": Case("riscv64", 2, 2, more_elements=0.01),
    "latency": Case("x86_64", 10, 9, more_elements=0.1),
    "output": Case("x86_64", 2, 2, error=0.1),
}
_CHOSEN = flags.DEFINE_multi_enum("case", [*_CASES], [*_CASES], "What to plant.")


def _commit(root: Path, case: Case, number: int, *, is_bad: bool, is_broken: bool) -> str:
    """Every commit has a module of its own, so that none is judged without being measured."""
    count = round(_ELEMENTS * (1 + case.more_elements * is_bad))
    offset = 1 + 1e-6 * number + case.error * is_bad
    model = _MODEL.format(type=f"tensor<{count}xf32>", offset=offset)
    (root / "m.mlir").write_text(model.replace("tanh", "no_such_op") if is_broken else model)
    np.save(root / "x.npy", given := np.linspace(-2, 2, count, dtype=np.float32))
    np.save(root / "y.npy", np.tanh(given) + 1)
    (root / "BUILD.bazel").write_text(_BUILD.format(rules=RULES, platform=case.platform))
    git.output(root, "add", ".")
    git.output(root, *_AUTHOR, "commit", "--no-gpg-sign", f"--message=Change {number}")
    return git.output(root, "rev-parse", "HEAD")


def _bazel(root: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    command = [str(workspace_root() / "bazelw"), f"--output_base={root}.out", *arguments]
    return subprocess.run(
        command, cwd=root, env=bazel_environment(), capture_output=True, text=True, check=False
    )


def _trial(root: Path, name: str, seed: int) -> bool:
    chance, case = random.Random(f"{name} {seed}"), _CASES[name]
    # The search always begins in the middle, so it is sure to meet that commit.
    broken = _COMMITS // 2
    planted = chance.choice([x for x in range(1, _COMMITS) if x not in (broken, broken + 1)])
    commits = [
        _commit(root, case, number, is_bad=number >= planted, is_broken=number == broken)
        for number in range(_COMMITS)
    ]
    started, ends = time.monotonic(), [f"--good={commits[0]}", f"--bad={commits[-1]}"]
    finished = _bazel(root, "run", f"{RULES}tools:bench", "--", "bisect", "//:benchmark", *ends)
    marks = re.findall(r"^  (good|bad|skipped) ", finished.stdout, re.MULTILINE)
    built, skipped = len(marks) - marks.count("skipped"), marks.count("skipped")
    is_named = f"The first bad commit is {commits[planted][:12]}" in finished.stdout
    is_right = is_named and not finished.returncode and built <= _MOST_BUILT and skipped == 1
    change = re.findall(rf"^  bad +{commits[-1][:12]} +(.{{1,40}})", finished.stdout, re.MULTILINE)
    print(
        f"{name}, planted in commit {planted}: {'named' if is_named else 'missed'}, with {built}"
        f" built and {skipped} skipped, in {time.monotonic() - started:.0f} s. {''.join(change)}",
        flush=True,
    )
    if not is_right:
        print(finished.stdout or finished.stderr[-2000:], flush=True)
    return is_right


def main(_argv: list[str]) -> int:
    misses = 0
    with errors.reported_for("bisects", 2), tempfile.TemporaryDirectory() as scratch:
        (root := Path(scratch, "workspace").resolve()).mkdir()
        git.output(root, "init")
        shutil.copy(workspace_root() / ".bazelversion", root)
        (root / ".gitignore").write_text("/bazel-*\nMODULE.bazel.lock\n")
        (root / ".bazelrc").write_text("build --sandbox_add_mount_pair=/tmp\n")
        (root / "MODULE.bazel").write_text(
            'bazel_dep(name = "rules_iree_bench")\nlocal_path_override(module_name ='
            f' "rules_iree_bench", path = {os.fspath(workspace_root())!r})\n'
        )
        try:
            for name in _CHOSEN.value:
                right = sum(_trial(root, name, seed) for seed in range(_CASES[name].trials))
                print(f"{name}: {right} of {_CASES[name].trials} were right.", flush=True)
                misses += right < _CASES[name].needed
        finally:
            _bazel(root, "clean", "--expunge")
            shutil.rmtree(files.cache_folder("revisions", str(root)), ignore_errors=True)
    return int(misses > 0)


if __name__ == "__main__":
    app.run(main)
