"""What a stand-in for Hugging Face serves."""

import json

COMMIT = "c0ffee" * 6 + "0000"


def repository(name, files, **fields):
    """The server's files for one model."""
    answer = {"sha": COMMIT, "siblings": [{"rfilename": path} for path in files], **fields}
    served = {f"/{name}/resolve/{COMMIT}/{path}": data for path, data in files.items()}
    return served | {f"/api/models/{name}": json.dumps(answer).encode()}
