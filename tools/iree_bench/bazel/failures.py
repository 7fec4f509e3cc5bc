"""Says why Bazel didn't build or run something: the stage, and the message of whatever failed."""

import contextlib
import re

from iree_bench.base.errors import shorten
from iree_bench.bazel.events import Cause, Events
from iree_bench.emulator.watchdog import PROGRESS_PREFIX

_STAGES = {
    "IreeCompile": "The compile",
    "IreeEmulate": "The emulated run",
    "IreeImport": "The import",
    "IreePeer": "Preparing the peer",
    "IreePlatform": "Probing the platform",
    "IreeReference": "Computing the reference",
    "IreeRewrite": "The rewrite",
    "ANALYSIS_FAILURE": "Analysis",
    "LOADING_FAILURE": "Loading",
}
_MAX_CAUSES = 3
_MAX_LINES = 12
_MAX_LINE = 1000  # Room for a command that reproduces the failure.
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|\r")
_JAVA_EXCEPTION = re.compile(r"^(?:com|java)\.[\w.$]+: ")
# One line, or a Starlark traceback and the line that ends it.
_MESSAGE = r"(.*(?:\n(?:Traceback|\t).*)*(?:\nError.*)?)"
_BROKEN_PACKAGE = re.compile(
    rf"(?:package contains errors: ([^\s:]*)|[Ee]rror loading package '([^']*)'): {_MESSAGE}"
)


def _without_traceback(message: str) -> str:
    last = re.split(r"\nError(?: in \w+)?: ", _JAVA_EXCEPTION.sub("", message))[-1]
    return " ".join(last.split())[:_MAX_LINE]


def printed(cause: Cause) -> str:
    """The end of what an action printed. Bazel's next command deletes the file."""
    lines = []
    with contextlib.suppress(OSError):
        lines = cause.stderr.read_text(errors="replace").splitlines() if cause.stderr else []
    kept = [line for line in lines if line.strip() and not line.startswith(PROGRESS_PREFIX)]
    return "\n".join(line[:_MAX_LINE] for line in kept[-_MAX_LINES:])


def describe(cause: Cause) -> str:
    stage = _STAGES.get(cause.stage, f"The action {cause.stage}")
    return f"{stage} failed: {printed(cause) or _without_traceback(cause.message)}"


def _console(events: Events) -> str:
    return _TERMINAL_CODES.sub("", "".join(events.console))


def broken_packages(events: Events) -> dict[str, str]:
    """Why each package didn't load, by its label. No event says, so this reads what was printed."""
    return {
        f"//{(first or second).removeprefix('//')}": describe(Cause("LOADING_FAILURE", message))
        for first, second, message in _BROKEN_PACKAGE.findall(_console(events))
    }


def first_error(events: Events, label: str = "") -> str:
    """The first that names the label, or else the very first."""
    found = re.findall(f"ERROR: {_MESSAGE}", _console(events))
    found = [error for error in found if label in error] or found or ["it gave no reason."]
    return f"Bazel failed: {_without_traceback(found[0])}"


def of_target(events: Events, label: str) -> str:
    target = events.targets[label]
    causes = [events.causes[key] for key in target.causes if key in events.causes]
    reasons = [describe(cause) for cause in causes]
    if not reasons:
        packages = {each.lstrip("@").partition(":")[0] for _, each in target.causes}
        reasons = [why for name, why in broken_packages(events).items() if name in packages]
    if not reasons and target.failure:
        reasons = [f"The build failed: {shorten(target.failure)}"]
    return "\n".join([*dict.fromkeys(reasons)][:_MAX_CAUSES]) or first_error(events, label)
