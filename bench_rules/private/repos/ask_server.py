"""ask_server.py TOOLS_FOLDER URL: finds out whether a download that failed is worth another try.

Bazel's downloader ignores Retry-After and RateLimit, and drops credentials at a redirect within one
host. This waits as long as the server asks, follows those redirects, and prints what it found as
JSON. It gets only headers, so the file still comes through Bazel. $AUTHORIZATION is for the URL's
host.
"""

import http.client
import json
import os
import sys
import time
import urllib.request
from urllib.parse import urljoin, urlsplit

sys.path.insert(0, sys.argv[1])

from iree_bench.net.retry_after import MAX_WAIT_SECONDS, seconds_to_wait

_MAX_REQUESTS = 20
_TIMEOUT_SECONDS = 10


def _head(url: str, authorization: str) -> http.client.HTTPResponse:
    # With only these handlers, a redirect or an error is returned like any other answer.
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.ProxyHandler())
    opener.add_handler(urllib.request.HTTPHandler())
    opener.add_handler(urllib.request.HTTPSHandler())
    headers = {"Authorization": authorization} if authorization else {}
    request = urllib.request.Request(url, headers=headers, method="HEAD")
    response: http.client.HTTPResponse = opener.open(request, timeout=_TIMEOUT_SECONDS)
    response.close()
    return response


def ask(url: str, authorization: str) -> dict[str, object]:
    """Returns the last `url` on the first one's host, the last `status`, and the waits."""
    origin = urlsplit(url)[:2]
    own_url, waited, too_long = url, 0.0, 0.0
    for _ in range(_MAX_REQUESTS):
        response = _head(url, authorization if url == own_url else "")
        seconds = seconds_to_wait(response.headers.get)
        if response.status in (301, 302, 303, 307, 308) and response.headers["Location"]:
            is_own, url = url == own_url, urljoin(url, response.headers["Location"])
            if urlsplit(url).scheme not in ("http", "https"):
                break
            if is_own and urlsplit(url)[:2] == origin:
                own_url = url
        elif response.status < 400 or seconds is None:
            break
        elif waited + seconds > MAX_WAIT_SECONDS:
            too_long = seconds
            break
        else:
            waited += max(seconds, 1)
            time.sleep(max(seconds, 1))
    return {
        "url": own_url,
        "status": response.status,
        "waited": bool(waited),
        "too_long": f"{too_long:.0f}" if too_long else "",
    }


if __name__ == "__main__":
    print(json.dumps(ask(sys.argv[2], os.environ.get("AUTHORIZATION", ""))))
