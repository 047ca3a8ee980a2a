"""A scripted OpenAI-compatible server on loopback.

    with ChatServer(call("add", a=2, b=5), "It is 7.") as server:   # replies in order; the last one repeats
        cli("run", "Add 2 and 5", env=server.env)
    server.script(lambda request: {"tasks": []} if request.wants("tasks") else "Done.")

A reply is text, a dict or list (sent as JSON), `call(...)`, `error(...)`, a `Reply`, or a function from a `Request`
to one of these. A request to stream gets its text word by word.
"""

import json
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


@dataclass
class Reply:
    content: Any = None
    calls: list = field(default_factory=list)  # (name, arguments as they go on the wire)
    finish_reason: str | None = None
    status: int = 200
    headers: dict = field(default_factory=dict)
    body: Any = None  # replaces the whole response; bytes are sent as they are
    delay: float = 0
    ignores_tools: bool = False


def call(name, /, **args):
    """A tool call: native if the request offers tools, and otherwise written as JSON."""
    return lambda request: Reply(calls=[(name, json.dumps(args))]) if request.tools else {"tool": name, "args": args}


def error(status, message="scripted error", code=None, headers=None):
    return Reply(status=status, headers=headers or {}, body={"error": {"message": message, "code": code}})


class Request(dict):
    """The body of a request, with short cuts."""

    headers: dict
    path: str

    @property
    def text(self):
        """All messages as one string."""
        return "\n".join(str(message.get("content") or "") for message in self["messages"])

    @property
    def tools(self):
        return [tool["function"]["name"] for tool in self.get("tools", [])]

    @property
    def results(self):
        """What the tools have returned so far in this conversation."""
        return [message["content"] for message in self["messages"] if message["role"] == "tool"]

    @property
    def schema(self):
        """The JSON schema that the reply must fit, or an empty one."""
        if self.get("tool_choice") and len(self.tools) == 1:
            return self["tools"][0]["function"]["parameters"]
        return self.get("response_format", {}).get("json_schema", {}).get("schema", {})

    def wants(self, key):
        """Whether the request asks for an object that has `key`."""
        return key in self.schema.get("properties", {})


class ChatServer:
    def __init__(self, *replies, delay=0.0, record=True):
        self.delay = delay
        self.requests = []
        self.count = 0
        self.models = ["scripted"]
        self._record = record
        self._lock = threading.Lock()
        self.script(*replies or ["OK"])
        self._http = _Http(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"
        self.env = {"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": "scripted-key", "OPENAI_API_MODEL": "scripted"}
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def script(self, *replies):
        self._replies = list(replies)

    def close(self):
        self._http.shutdown()
        self._http.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def reply_to(self, request):
        with self._lock:
            self.count += 1
            if self._record:
                self.requests.append(request)
            reply = self._replies.pop(0) if len(self._replies) > 1 else self._replies[0]
        while callable(reply):
            reply = reply(request)
        if not isinstance(reply, Reply):
            reply = Reply(reply if isinstance(reply, str) else json.dumps(reply))
        time.sleep(self.delay + reply.delay)
        return reply


def _completion(request, reply):
    message = {"role": "assistant", "content": reply.content}
    if reply.calls:
        message["tool_calls"] = [
            {"id": f"call_{number}", "type": "function", "function": {"name": name, "arguments": arguments}}
            for number, (name, arguments) in enumerate(reply.calls)
        ]
    prompt, output = (
        len(json.dumps(request["messages"] if reply.ignores_tools else request)) // 4,
        len(json.dumps(message)) // 4,
    )
    finish_reason = reply.finish_reason or ("tool_calls" if reply.calls else "stop")
    return {
        "id": "scripted",
        "object": "chat.completion",
        "created": 0,
        "model": request.get("model"),
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
        "usage": {"prompt_tokens": prompt, "completion_tokens": output, "total_tokens": prompt + output},
    }


def _events(request, reply):
    whole = _completion(request, reply)
    message, finish_reason = whole["choices"][0]["message"], whole["choices"][0]["finish_reason"]
    words = re.findall(r"\s*\S+|\s+", reply.content) if isinstance(reply.content, str) else [reply.content]
    deltas = [{"role": "assistant", "content": word} for word in words]
    deltas += [{"tool_calls": [{"index": index, **call}]} for index, call in enumerate(message.get("tool_calls", []))]
    choices = [*({"delta": delta} for delta in deltas), {"delta": {}, "finish_reason": finish_reason}]
    events = [{**whole, "choices": [{"index": 0, **choice}], "usage": None} for choice in choices]
    lines = [*map(json.dumps, [*events, {**whole, "choices": []}]), "[DONE]"]
    return "".join(f"data: {line}\n\n" for line in lines).encode()


class _Http(ThreadingHTTPServer):
    request_queue_size = 256


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError, json.JSONDecodeError):  # tests kill their clients, also in mid-request
            super().handle()

    def do_GET(self):
        models = [model if isinstance(model, dict) else {"id": model} for model in self.server.owner.models]
        self._send(Reply(), {"object": "list", "data": models})

    def do_POST(self):
        request = Request(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        request.headers = {name.lower(): value for name, value in self.headers.items()}
        request.path = self.path
        reply = self.server.owner.reply_to(request)
        if reply.body is not None:
            self._send(reply, reply.body)
        elif request.get("stream"):
            self._send(replace(reply, headers={"Content-Type": "text/event-stream"}), _events(request, reply))
        else:
            self._send(reply, _completion(request, reply))

    def _send(self, reply, body):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(reply.status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
