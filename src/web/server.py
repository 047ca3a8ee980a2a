"""Serving the app."""

import asyncio
import logging
import secrets
import socket
from collections.abc import Callable

import uvicorn

from ..errors import InputError
from ..jobs.notices.sender import note_web_address
from ..jobs.service import Service
from ..memory.internals import settings_of, store_of
from ..settings.secrets import keep_secret
from ..system.background import in_thread
from .app import create_app


class _Server(uvicorn.Server):
    """Closes the service first, so that the calls in hand are recorded and the event streams end."""

    def __init__(self, service: Service, token: str) -> None:
        app = create_app(service, token)
        super().__init__(
            uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2, ws="none", lifespan="off")
        )
        self._service = service

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # A request that is cut off from here on is no fault.
        logging.getLogger("uvicorn.error").disabled = True
        closing = in_thread(self._service.close)
        while not (closing.done() or self.force_exit):  # a second Ctrl-C does not wait
            await asyncio.sleep(0.05)
        await super().shutdown(sockets)


def serve_app(service: Service, port: int, announce: Callable[[str], None], host: str = "127.0.0.1") -> None:
    """The service is started once the port is ours."""
    chosen = settings_of(service.memory).api_token
    token = chosen.get_secret_value() if chosen else secrets.token_urlsafe(24)
    keep_secret(token)
    service.triggers.check_secrets()
    try:
        listener = socket.create_server((host, port))
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another with --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    note_web_address(store_of(service.memory), address)
    with listener, service:
        # After the #, the token is never sent to a server or kept in a log.
        announce(f"{address} (the token is AGENT_API_TOKEN)" if chosen else f"{address}#token={token}")
        _Server(service, token).run([listener])
