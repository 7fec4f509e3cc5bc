"""Reads the parts of Bazel's Build Event Protocol that say what one invocation did."""

import dataclasses
import urllib.parse
from pathlib import Path
from typing import Any

import msgspec


@dataclasses.dataclass(frozen=True)
class TestRun:
    status: str
    log: Path | None
    attempt: int


@dataclasses.dataclass
class Target:
    kind: str = ""
    aborted: bool = False
    # By run number, for --runs_per_test. Of a retried run, only the last attempt is kept.
    runs: dict[int, TestRun] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass
class Events:
    targets: dict[str, Target] = dataclasses.field(default_factory=dict)
    files: list[Path] = dataclasses.field(default_factory=list)
    options: dict[str, str] = dataclasses.field(default_factory=dict)  # From rc files too.


def _local_files(entries: list[dict[str, Any]]) -> dict[str, Path]:
    uris = {entry["name"]: entry.get("uri", "") for entry in entries}
    return {
        name: Path(urllib.parse.unquote(uri.removeprefix("file://")))
        for name, uri in uris.items()
        if uri.startswith("file://")
    }


def _add(events: Events, event: dict[str, Any]) -> None:
    ((kind, id_),) = event["id"].items()
    if kind == "namedSet":
        events.files += _local_files(event["namedSetOfFiles"].get("files", [])).values()
    elif kind == "structuredCommandLine" and id_["commandLineLabel"] == "canonical":
        for section in event[kind]["sections"]:
            for option in section.get("optionList", {}).get("option", []):
                events.options[option["optionName"]] = option.get("optionValue", "")
    elif kind in ("targetConfigured", "targetCompleted", "testResult") and "aspect" not in id_:
        target = events.targets.setdefault(id_["label"], Target())
        if "configured" in event:
            target.kind = event["configured"].get("targetKind", "").removesuffix(" rule")
        target.aborted |= "aborted" in event
        if result := event.get("testResult"):
            log = _local_files(result.get("testActionOutput", [])).get("test.log")
            run = TestRun(result.get("status", "NO_STATUS"), log, id_.get("attempt", 1))
            number = id_.get("run", 1)
            if run.attempt >= target.runs.get(number, run).attempt:
                target.runs[number] = run


def parse(stream: bytes) -> Events:
    """Reads --build_event_json_file. If Bazel was killed, its last line may be cut short."""
    events = Events()
    for line in stream.split(b"\n")[:-1]:
        _add(events, msgspec.json.decode(line))
    return events
