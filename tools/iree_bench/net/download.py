"""Downloads a file. What has arrived is kept, so that a retry or a later run goes on from there."""

import contextlib
import fcntl
import re
import shutil
import time
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

import requests
import urllib3
from rich import progress
from rich.console import Console

from iree_bench.base import files
from iree_bench.base.errors import UserError, say, shorten
from iree_bench.net import retry_after
from iree_bench.sources import archives

ATTEMPTS = 4  # In a row, with no byte gained.
FIRST_PAUSE_SECONDS = 0.5
_STALL_SECONDS = 60
_PASSING_STATUSES = {408, 429, 500, 502, 503, 504}
_RANGE_NOT_SATISFIABLE, _PARTIAL_CONTENT = 416, 206


class UnreachableError(UserError):
    """The host, and not just this file."""


class _PassingError(Exception):
    """A fault that another attempt may not meet."""

    def __init__(self, cause: str, seconds_to_wait: float | None = None) -> None:
        super().__init__(cause)
        self.seconds_to_wait = seconds_to_wait


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def _malformed(url: str, error: ValueError) -> UserError:
    return UserError(f"{shorten(url)} is no URL: {shorten(error)}", "Correct it.")


def file_name(url: str) -> str:
    try:
        name = PurePosixPath(unquote(urlsplit(url).path)).name
    except ValueError as error:
        raise _malformed(url, error) from error
    return re.sub(r"[^\w.+-]|^\.+", "_", name, flags=re.ASCII)[-100:] or "model"


def _folder(url: str) -> Path:
    return files.cache_folder("downloads", url)


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _check_status(url: str, response: requests.Response) -> None:
    answer = f"{response.status_code} {shorten(response.reason)}"
    if response.ok:
        return
    seconds = retry_after.seconds_to_wait(response.headers.get)
    if response.status_code in _PASSING_STATUSES or seconds is not None:
        raise _PassingError(answer, seconds)
    raise UserError(f"{url} answered {answer}.", "Check the URL. Credentials go in .netrc.")


def _version(response: requests.Response) -> str:
    """What tells the server that the bytes we hold are of the file that it still has."""
    etag = response.headers.get("ETag", "")
    if response.headers.get("Content-Encoding"):
        return ""  # Ranges would count other bytes than we store.
    return etag if etag.startswith('"') else response.headers.get("Last-Modified", "")


def _attempt(url: str, path: Path, bar: progress.Progress) -> None:
    version_file, held = path.parent.with_name("version"), _size(path)
    headers = {"Accept-Encoding": "identity"}
    if held and _size(version_file):
        headers |= {"Range": f"bytes={held}-", "If-Range": version_file.read_text()}
    with requests.get(url, headers=headers, stream=True, timeout=_STALL_SECONDS) as response:
        served_range = response.headers.get("Content-Range", "")
        if response.status_code == _RANGE_NOT_SATISFIABLE and served_range == f"bytes */{held}":
            return  # It was whole already.
        if response.status_code in (_RANGE_NOT_SATISFIABLE, _PARTIAL_CONTENT):
            if not served_range.startswith(f"bytes {held}-"):
                path.unlink(missing_ok=True)
                raise _PassingError("the server sent another part than was asked for")
        else:
            _check_status(url, response)
            held = 0
            path.unlink(missing_ok=True)
            version_file.write_text(_version(response))
        length = response.headers.get("Content-Length", "")
        total = held + int(length) if length.isdecimal() else None
        bar.update(bar.task_ids[0], total=total, completed=held)
        # As Bazel does, so that the checksum is the one that it will see.
        decode = not path.name.lower().endswith((".gz", ".tgz"))
        with path.open("ab", buffering=0) as file:
            while block := response.raw.read1(1 << 20, decode_content=decode):
                held += file.write(block)
                bar.update(bar.task_ids[0], completed=held)
                if max(held, total or 0) > archives.MAX_BYTES:
                    path.unlink()
                    raise UserError(
                        f"{url} is larger than {archives.MAX_BYTES >> 30} GiB.", "Check the URL."
                    )
        if total and held < total and not response.headers.get("Content-Encoding"):
            raise _PassingError("the connection ended early")
        if response.status_code == _PARTIAL_CONTENT and not served_range.endswith(f"/{held}"):
            raise _PassingError("the server sent only a part")


def _wait_as_asked(url: str, answer: str, seconds: float, waited: float) -> None:
    if waited + seconds > retry_after.MAX_WAIT_SECONDS:
        raise UnreachableError(
            f"{url} answered {answer}, and asks for a wait of {seconds:.0f} s. That is past the"
            f" {retry_after.MAX_WAIT_SECONDS} s that a download waits in all.",
            "Run this again later.",
        )
    say(f"Waiting {seconds:.0f} s, as the server asks ({answer}).")
    time.sleep(seconds)


def _retry(url: str, path: Path, bar: progress.Progress) -> None:
    failures, most, waited = 0, _size(path), 0.0
    while True:
        try:
            return _attempt(url, path, bar)
        except ValueError as error:  # As is each of requests's complaints about a URL.
            raise _malformed(url, error) from error
        except (_PassingError, requests.RequestException, urllib3.exceptions.HTTPError) as error:
            if isinstance(error, _PassingError) and (seconds := error.seconds_to_wait):
                _wait_as_asked(url, str(error), max(seconds, 1), waited)
                waited += max(seconds, 1)
                continue
            failures, most = (0 if _size(path) > most else failures + 1), max(most, _size(path))
            if failures == ATTEMPTS:
                kind = (
                    UnreachableError if isinstance(error, requests.ConnectionError) else UserError
                )
                kept = f" The {_size(path):,} bytes that arrived are kept." if _size(path) else ""
                raise kind(
                    f"{url} can't be downloaded: {shorten(error)}.",
                    f"Check the network, and run this again.{kept}",
                ) from error
            time.sleep(FIRST_PAUSE_SECONDS * 2**failures)


@contextlib.contextmanager
def downloaded(url: str) -> Iterator[Path]:
    """The file, which is deleted if the block succeeds. Otherwise the next call finds it."""
    path = _folder(url) / "file" / file_name(url)
    columns = [progress.BarColumn(), progress.DownloadColumn(), progress.TransferSpeedColumn()]
    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        *columns,
        console=Console(stderr=True),
    )
    bar.add_task(path.name, total=None)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with _folder(url).joinpath("lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            with bar:
                _retry(url, path, bar)
            yield path
            path.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(
            f"{url} can't be stored: {error}.", "Make room, or set IREE_BENCH_HOME."
        ) from error


def hand_to_bazel(path: Path, sha256: str, repository_cache: Path | None) -> None:
    """Spares the build a second download."""
    if repository_cache:
        cached = repository_cache / "content_addressable" / "sha256" / sha256 / "file"
        with contextlib.suppress(OSError):
            cached.parent.mkdir(parents=True, exist_ok=True)
            with files.replacing(cached) as partial:
                try:
                    partial.hardlink_to(path.resolve())
                except OSError:  # It is on another disk.
                    shutil.copyfile(path, partial)
