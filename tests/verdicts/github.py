"""The part of GitHub's API that comments use, on loopback."""

import contextlib
import http.server
import json
import threading
import urllib.parse

TOKEN = "a-token"
BOT = {"login": "github-actions[bot]", "type": "Bot"}


class _Handler(http.server.BaseHTTPRequestHandler):
    def _page(self, query):
        size, page = min(int(query["per_page"][0]), 100), int(query.get("page", [1])[0])
        more = (
            f"<{self.server.next_url}/repos/o/r/issues/7/comments?per_page={size}&page={page + 1}>"
        )
        links = {"Link": f'{more}; rel="next"'} if page * size < len(self.server.comments) else {}
        return 200, links, self.server.comments[(page - 1) * size :][:size]

    def _act(self, sent):
        server, url = self.server, urllib.parse.urlsplit(self.path)
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, {}, {"message": "Bad credentials"}
        if len(sent.get("body", "")) > 65_536:
            return 422, {}, {"message": "Body is too long"}
        match self.command, url.path.split("/")[1:]:
            case "GET", ["user"] if server.user == BOT:
                return 403, {}, {"message": "Resource not accessible by integration"}
            case "GET", ["user"]:
                return 200, {}, server.user
            case "GET", ["repos", "o", "r", "issues", "7", "comments"]:
                return self._page(urllib.parse.parse_qs(url.query))
            case "POST", ["repos", "o", "r", "issues", "7", "comments"]:
                return 201, {}, server.add(sent["body"], server.user)
            case "PATCH", ["repos", "o", "r", "issues", "comments", number]:
                server.comments[int(number)] |= sent
                return 200, {}, server.comments[int(number)]
        return 404, {}, {"message": "Not Found"}

    def _answer(self):
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        waiting = self.server.faults.get(self.command)
        fault = waiting.pop(0) if waiting else None
        answer = self._act(sent) if not fault or fault[0] >= 500 else None
        status, headers, body = fault or answer
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    do_GET = do_PATCH = do_POST = _answer  # noqa: N815

    def log_message(self, *_):
        pass


class _Server(http.server.ThreadingHTTPServer):
    def add(self, body, user):
        self.comments.append(
            {"id": len(self.comments), "body": body, "user": user, "html_url": "url"}
        )
        return self.comments[-1]


@contextlib.contextmanager
def serving():
    """`faults` has the coming answers for each method. One of 500 or more still takes effect."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.comments, server.faults, server.user = [], {}, BOT
        server.url = server.next_url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()
