"""Enough of Hugging Face, on loopback, for its own client to list, download and sign in."""

import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN = "hf_granted0123456789"
_COMMIT = "1" * 40


class MockHub(ThreadingHTTPServer):
    def __init__(self, repositories, gated):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.repositories, self.gated, self.downloads = repositories, gated, []
        self.url = f"http://127.0.0.1:{self.server_port}"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, is_granted = self.path.partition("?")[0], self.headers.get("Authorization") == f"Bearer {TOKEN}"
        if path == "/api/whoami-v2":
            who = {"name": "pilot", "auth": {"accessToken": {"displayName": "laptop", "role": "read"}}}
            return self._answer(200 if is_granted else 401, json.dumps(who if is_granted else {}).encode())
        found = re.fullmatch(r"(?:/api/models)?/([^/]+/[^/]+)(?:/resolve/[^/]+/(.+))?", path)
        if not found or (files := self.server.repositories.get(found[1])) is None:
            return self._answer(401, b"{}", {"X-Error-Code": "RepoNotFound"})
        if not found[2]:
            listing = {"id": found[1], "sha": _COMMIT, "siblings": [{"rfilename": name} for name in files]}
            return self._answer(200, json.dumps(listing).encode())
        if found[1] in self.server.gated and not is_granted:
            return self._answer(401, b"{}", {"X-Error-Code": "GatedRepo"})
        if self.command == "GET":
            self.server.downloads.append(found[2])
        data = files[found[2]]
        return self._answer(200, data, {"ETag": f'"{hashlib.sha256(data).hexdigest()}"', "X-Repo-Commit": _COMMIT})

    do_HEAD = do_GET

    def log_message(self, *_):
        pass

    def _answer(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)
