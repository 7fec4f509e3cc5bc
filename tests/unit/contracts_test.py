import json
from pathlib import Path

from iree_bench.base import files
from iree_bench.contracts import benchmark

# As the first release wrote them, which `bench ab --base_revision` must still read.
PLAN = {
    "budgets": {}, "device": "board", "dispatch_repeats": None, "driver": "local-task",
    "flags": {"compile": [], "import": [], "run": ["--a"]}, "input_count": None,
    "hardware": {"architecture": "aarch64", "cores": [1, 2], "hardware": "pi", "kind": "ssh"},
    "known_failure": None, "labels": {}, "model": "m", "peer": False, "platform": "arm64",
    "profile": False, "run_config": "2t", "runtime_version": "3.14.0", "skip_reason": None,
    "target": "//:t", "threads": 2, "variant": "default",
}  # fmt: skip
FILES = {
    "benchmark_module": "external/iree/benchmark", "metadata": "out/m.json", "plan": "plan.json",
    "reference": "out/m.reference", "report": "out/c.json", "run_module": "external/iree/run",
    "vmfb": "out/m.vmfb",
}  # fmt: skip


def test_the_first_releases_files_describe_a_run(tmp_path):
    (root := tmp_path / "execroot/_main").mkdir(parents=True)
    (root / "plan.json").write_text(json.dumps(PLAN))
    (root / "files.json").write_text(json.dumps(FILES))
    run = benchmark.read_first_release_run(root / "files.json", benchmark.locator(root))
    assert (run.target, run.threads, run.flags, run.hardware.cores) == ("//:t", 2, ["--a"], (1, 2))
    assert (run.vmfb, run.run_module) == (root / "out/m.vmfb", Path(tmp_path, "external/iree/run"))
    assert files.read_json(root / "plan.json", benchmark.Plan).run_config == "2t"
