"""Serving the app, on loopback only."""

import asyncio
import logging
import secrets
import socket
from collections.abc import Callable, Sequence

import uvicorn

from ..errors import InputError
from ..jobs.run_queue import RunQueue
from ..memory.handle import settings_of
from ..memory.memory import Memory
from ..runs.run import RunOptions
from ..settings.secrets import keep_secret
from ..tools.tool import Tool
from .app import create_app


class _Server(uvicorn.Server):
    """Closes the queue first, so that its runs are recorded as interrupted and their event streams end."""

    def __init__(self, queue: RunQueue, token: str) -> None:
        app = create_app(queue, token)
        super().__init__(
            uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2, ws="none", lifespan="off")
        )
        self._queue = queue

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # A request that is cut off from here on is no fault.
        logging.getLogger("uvicorn.error").disabled = True
        await asyncio.to_thread(self._queue.close)
        await super().shutdown(sockets)


def serve_app(
    memory: Memory, tools: Sequence[Tool], options: RunOptions, port: int, announce: Callable[[str], None]
) -> None:
    chosen = settings_of(memory).api_token
    token = chosen.get_secret_value() if chosen else secrets.token_urlsafe(24)
    keep_secret(token)
    queue = RunQueue(memory, tools, options)
    queue.runner(memory)  # refuses a bad model now, and not at the first goal
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    # After the #, the token is never sent to a server or kept in a log.
    announce(f"{address} (the token is AGENT_API_TOKEN)" if chosen else f"{address}#token={token}")
    _Server(queue, token).run([listener])
