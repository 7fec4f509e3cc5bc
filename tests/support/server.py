"""A web server on loopback that can misbehave."""

import contextlib
import hashlib
import http.server
import threading
import time


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests.append((self.path, self.headers["Range"]))
        server.authorizations.append(self.headers["Authorization"])
        fault = server.faults.pop(0) if server.faults else self._standing_fault()
        body = server.files.get(self.path)
        if body is None or "status" in fault:
            self.send_response(fault.get("status", 404))
            for name, value in fault.get("headers", {}).items():
                self.send_header(name, value)
            self.send_header("Content-Length", "0")
            self.end_headers()
            return
        etag, start = f'"{hashlib.sha256(body).hexdigest()}"', 0
        if server.has_ranges and self.headers["Range"] and self.headers["If-Range"] == etag:
            start = int(self.headers["Range"].removeprefix("bytes=").removesuffix("-"))
            is_past_end = start >= len(body)
            self.send_response(416 if is_past_end else 206)
            part = "*" if is_past_end else f"{start}-{len(body) - 1}"
            self.send_header("Content-Range", f"bytes {part}/{len(body)}")
        else:
            self.send_response(200)
        self.send_header("ETag", etag)
        self.send_header("Content-Length", str(len(body) - start))
        for name, value in server.headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[start:][: fault.get("cut_after")])

    def do_HEAD(self):
        self.do_GET()

    def _standing_fault(self):
        server = self.server
        if server.token and self.headers["Authorization"] != f"Bearer {server.token}":
            return {"status": 401}
        if seconds := server.limits.get(self.path):
            now = time.monotonic()
            if (left := server.limited_since.setdefault(self.path, now) + seconds - now) > 0:
                name, form = server.wait_header
                return {"status": 429, "headers": {name: form.format(int(left) + 1)}}
        if location := server.redirects.get(self.path):
            return {"status": 307, "headers": {"Location": location}}
        return {}

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(files):
    """`faults` has a dict for each coming request: a `status` and its `headers`, or the bytes to
    `cut_after`. By path, `redirects` has locations, and `limits` has the seconds to refuse for.
    With a `token`, the server refuses requests that lack it.
    """
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.files, server.faults, server.requests = files, [], []
        server.has_ranges, server.headers = True, {}
        server.token, server.authorizations, server.redirects = None, [], {}
        server.limits, server.limited_since = {}, {}
        server.wait_header = "Retry-After", "{}"
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()
