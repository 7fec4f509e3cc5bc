"""BuildGrid on loopback, with one buildbox worker that sees none of this machine's files."""

import contextlib
import os
import signal
import subprocess
import sys

import sqlalchemy
from buildgrid.server.sql import models

from cache.local_cache import free_port, wait_for_port
from tests.support.workspace import CHECKOUT

SERVER = """
server:
  - !channel {{address: "127.0.0.1:{port}", insecure-mode: true}}
connections:
  - !sql-connection &sql {{connection-string: "{database}", connection-timeout: 60}}
storages:
  - !disk-storage &storage {{path: "{folder}/cas"}}
caches:
  - !lru-action-cache &cache {{storage: *storage, max-cached-refs: 1000, allow-updates: true}}
schedulers:
  - !sql-scheduler &scheduler {{sql: *sql, storage: *storage, action-cache: *cache}}
instances:
  - name: ""
    services:
      - !action-cache {{cache: *cache}}
      - !bytestream {{storage: *storage}}
      - !cas {{storage: *storage}}
      - !execution {{scheduler: *scheduler}}
thread-pool-size: 200
"""
BGD = [sys.executable, "-c", "from buildgrid.server.app import cli; cli()"]


@contextlib.contextmanager
def running(command, port=None):
    with subprocess.Popen(command, process_group=0) as process:
        try:
            if port:
                wait_for_port(port, process)
            yield
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def on_the_worker(folder, *command):
    return [
        *(folder / "bubblewrap/bin/bwrap", "--unshare-user", "--unshare-pid", "--die-with-parent"),
        *("--bind", folder / "root", "/", "--dev", "/dev", "--proc", "/proc", "--chdir", "/"),
        *("--clearenv", "--setenv", "PATH", "/usr/bin"),
        *("--setenv", "BUILDBOX_STAGER", "copy-or-link"),  # It has no FUSE.
        *command,
    ]


@contextlib.contextmanager
def serving(folder):
    """Yields the executor's URL."""
    subprocess.run([CHECKOUT / "tests/remote/install_worker"], cwd=folder, check=True)
    port, files_port, database = free_port(), free_port(), f"sqlite:///{folder}/jobs.db"
    models.Base.metadata.create_all(sqlalchemy.create_engine(database))
    (folder / "server.yml").write_text(SERVER.format(port=port, database=database, folder=folder))
    server, files = f"http://127.0.0.1:{port}", f"127.0.0.1:{files_port}"
    casd = ["buildbox-casd", f"--cas-remote={server}", f"--bind={files}", "/var/cache/buildbox"]
    worker = [
        *("buildbox-worker", f"--bots-remote={server}", f"--cas-remote=http://{files}"),
        *("--buildbox-run=/usr/bin/buildbox-run-hosttools", "--concurrent-jobs=2"),
        *("--platform=OSFamily=linux", "--log-level=warning", "--max-wait-time=2"),
    ]
    with (
        running([*BGD, "server", "start", folder / "server.yml"], port),
        running(on_the_worker(folder, *casd), files_port),
        running(on_the_worker(folder, *worker)),
    ):
        yield f"grpc://127.0.0.1:{port}"
