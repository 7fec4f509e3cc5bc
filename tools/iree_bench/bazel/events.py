"""Reads the parts of Bazel's Build Event Protocol that say what one invocation did."""

import contextlib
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


@dataclasses.dataclass(frozen=True)
class Cause:
    """Something that failed by itself, and not because of what it depends on."""

    stage: str  # An action's mnemonic, or the reason that Bazel gives for aborting.
    message: str
    stderr: Path | None = None


Key = tuple[str, str]  # An action's main output, if it is an action, and its target.


@dataclasses.dataclass
class Target:
    kind: str = ""  # A target that fails analysis has none.
    is_skipped: bool = False
    failure: str = ""
    causes: list[Key] = dataclasses.field(default_factory=list)
    # By run number, for --runs_per_test. Of a retried run, only the last attempt is kept.
    runs: dict[int, TestRun] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass
class Events:
    targets: dict[str, Target] = dataclasses.field(default_factory=dict)
    files: list[Path] = dataclasses.field(default_factory=list)
    options: dict[str, str] = dataclasses.field(default_factory=dict)  # From rc files too.
    causes: dict[Key, Cause] = dataclasses.field(default_factory=dict)
    bad_patterns: dict[str, Cause] = dataclasses.field(default_factory=dict)
    console: list[str] = dataclasses.field(default_factory=list)  # What Bazel printed.


_CAUSES = ("actionCompleted", "configuredLabel", "unconfiguredLabel")


def _repaired(text: str) -> str:
    """Bazel 7 encodes a label's UTF-8 a second time, as if it were Latin-1."""
    with contextlib.suppress(UnicodeError):
        return text.encode("latin-1").decode()
    return text


def _local_files(entries: list[dict[str, Any]]) -> dict[str, Path]:
    uris = {entry["name"]: entry.get("uri", "") for entry in entries}
    return {
        name: Path(_repaired(urllib.parse.unquote(uri.removeprefix("file://"))))
        for name, uri in uris.items()
        if uri.startswith("file://")
    }


def _key(id_: dict[str, Any]) -> Key:
    return id_.get("primaryOutput", ""), id_.get("label", "")


def _cause(event: dict[str, Any]) -> Cause | None:
    if (action := event.get("action")) and not action.get("success"):
        stderr = _local_files([action["stderr"]] if "stderr" in action else []).get("stderr")
        message = action.get("failureDetail", {}).get("message", "").partition("\n")[0]
        return Cause(action.get("type", ""), message, stderr)
    aborted = event.get("aborted", {})
    if "description" in aborted:
        return Cause(aborted.get("reason", "LOADING_FAILURE"), aborted["description"])
    return None


def _add_to_target(target: Target, id_: dict[str, Any], event: dict[str, Any]) -> None:
    if "configured" in event:
        target.kind = event["configured"].get("targetKind", "").removesuffix(" rule")
    target.is_skipped |= event.get("aborted", {}).get("reason") == "SKIPPED"
    target.failure += event.get("completed", {}).get("failureDetail", {}).get("message", "")
    for child in event.get("children", []):
        target.causes += [_key(child[kind]) for kind in _CAUSES if kind in child]
    if result := event.get("testResult"):
        log = _local_files(result.get("testActionOutput", [])).get("test.log")
        run = TestRun(result.get("status", "NO_STATUS"), log, id_.get("attempt", 1))
        number = id_.get("run", 1)
        if run.attempt >= target.runs.get(number, run).attempt:
            target.runs[number] = run


def _add(events: Events, event: dict[str, Any]) -> None:
    ((kind, id_),) = event["id"].items()
    if kind == "namedSet":
        events.files += _local_files(event["namedSetOfFiles"].get("files", [])).values()
    elif kind == "structuredCommandLine" and id_["commandLineLabel"] == "canonical":
        for section in event[kind]["sections"]:
            for option in section.get("optionList", {}).get("option", []):
                events.options[option["optionName"]] = option.get("optionValue", "")
    elif kind == "progress":
        events.console.append(event.get(kind, {}).get("stderr", ""))
    elif kind in _CAUSES and (cause := _cause(event)):
        events.causes[_key(id_)] = cause
    elif kind in ("pattern", "patternSkipped") and (cause := _cause(event)):
        events.bad_patterns[" ".join(id_["pattern"])] = cause
    elif kind in ("targetConfigured", "targetCompleted", "testResult") and "aspect" not in id_:
        _add_to_target(events.targets.setdefault(id_["label"], Target()), id_, event)


def parse(stream: bytes) -> Events:
    """Reads --build_event_json_file. If Bazel was killed, its last line may be cut short."""
    events = Events()
    for line in stream.split(b"\n")[:-1]:
        _add(events, msgspec.json.decode(_repaired(line.decode())))
    return events
