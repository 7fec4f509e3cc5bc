"""A stand-in for Hugging Face."""

import contextlib
import json

from tests.support.server import serving

COMMIT = "c0ffee" * 6 + "0000"


def repository(name, files):
    """The server's files for one model."""
    answer = {"sha": COMMIT, "siblings": [{"rfilename": path} for path in files]}
    served = {
        f"/{name}/resolve/{revision}/{path}": data
        for path, data in files.items()
        for revision in (COMMIT, "main")
    }
    return served | {f"/api/models/{name}": json.dumps(answer).encode()}


@contextlib.contextmanager
def serving_hub(files):
    with serving(files) as server:
        server.headers["X-Repo-Commit"] = COMMIT
        server.wait_header = "RateLimit", '"api";r=0;t={}'
        yield server
