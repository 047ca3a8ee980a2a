"""Serving the app, on loopback only."""

import secrets
import socket
from collections.abc import Callable, Sequence

import uvicorn
from langchain_core.tools import BaseTool

from ..errors import InputError
from ..memory.handle import settings_of
from ..memory.memory import Memory
from ..redaction import keep_secret
from ..runs.run import RunOptions
from .app import create_app
from .context import Service


def serve_app(
    memory: Memory, tools: Sequence[BaseTool], options: RunOptions, port: int, announce: Callable[[str], None]
) -> None:
    chosen = settings_of(memory).api_token
    token = chosen.get_secret_value() if chosen else secrets.token_urlsafe(24)
    keep_secret(token)
    service = Service(memory, tools, options)
    service.runner(memory)  # refuses a bad model now, and not at the first goal
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    # After the #, the token is never sent to a server or kept in a log.
    announce(f"{address} (the token is AGENT_API_TOKEN)" if chosen else f"{address}#token={token}")
    config = uvicorn.Config(create_app(service, token), log_level="warning", timeout_graceful_shutdown=2, ws="none")
    try:
        uvicorn.Server(config).run([listener])
    finally:
        service.stop_all()
