"""A loopback server that answers with a function, and keeps what it was asked."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Asked:
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body or "null")


class Server:
    """`answer` takes an `Asked` and gives a body, or a status, a body and perhaps headers."""

    def __init__(self, answer):
        self.answer, self.asked = answer, []
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length") or 0))
        headers = {name.lower(): value for name, value in self.headers.items()}
        asked = Asked(self.command, url.path, dict(parse_qsl(url.query)), headers, body)
        self.server.owner.asked.append(asked)
        reply = self.server.owner.answer(asked)
        status, content, *more = reply if isinstance(reply, tuple) else (200, reply)
        data = (content if isinstance(content, str) else json.dumps(content)).encode()
        with suppress(ConnectionError):  # the client has given up
            self.send_response(status)
            usual = {"Content-Type": "text/html" if isinstance(content, str) else "application/json"}
            for name, value in (usual | dict(*more)).items():
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    do_GET = do_POST = do_PUT = do_DELETE = respond  # noqa: N815

    def log_message(self, *_):
        pass
