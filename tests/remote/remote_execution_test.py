import collections
import json
import re
import subprocess

from tests.remote import grid
from tests.support.workspace import Workspace, scratch_folder

QUICKSTART = "@rules_iree_bench//benchmarks:quickstart"
FACE = QUICKSTART + "_emulated_blazeface_riscv64_sync"


def runners(events):
    """How many actions ran each way, apart from those that install wheels, which are local."""
    metrics = next(filter(None, (json.loads(line).get("buildMetrics") for line in events.open())))
    summary = metrics["actionSummary"]
    counts = collections.Counter({x["name"]: x.get("count", 0) for x in summary["runnerCount"]})
    for each in summary["actionData"]:
        if each["mnemonic"] == "IreeInstall":
            counts["local"] -= int(each.get("actionsExecuted", 0))
    return +counts


def test_the_quickstart_is_built_on_a_bare_worker_and_timed_here():
    with scratch_folder() as folder, grid.serving(folder) as url:
        listing = subprocess.check_output(grid.on_the_worker(folder, "ls", "/usr/bin"), text=True)
        assert "buildbox-worker" in listing
        assert not re.search("python|qemu", listing)

        workspace = Workspace(folder / "workspace", disk_cache="")
        # BuildGrid refuses more requests at once than it has threads.
        flags = ["--config=remote", f"--remote_executor={url}", "--remote_max_connections=1"]
        flags.append("--experimental_record_metrics_for_all_mnemonics")
        events = folder / "events.json"
        try:
            workspace.bazel("build", QUICKSTART, *flags, f"--build_event_json_file={events}")
            built = runners(events)
            workspace.bazel("test", QUICKSTART, *flags, f"--build_event_json_file={events}")
            tested = runners(events)
            results = workspace.results(QUICKSTART, flags=flags).values()
            assert f"{url} answers" in workspace.bench("doctor", "--", *flags).stdout
            tuned = workspace.bench(
                "tune", FACE, "--only=rewrites", "--jobs=4", "--", *flags
            ).stdout
        finally:
            workspace.bazel("shutdown")

    print(built, tested)
    assert built["remote"]
    assert "5 tried: 5 measured" in tuned
    assert built.keys() <= {"total", "internal", "remote", "remote cache hit"}
    assert not tested.keys() & {"remote", "remote cache hit"}
    assert {result["check"]["verdict"] for result in results} == {"verified"}
    assert {name for result in results for name in result["metrics"]} > {
        "latency",
        "kernel_instructions",
    }
