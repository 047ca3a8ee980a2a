"""Keeps other sites and other users out, and refuses oversized bodies before reading them."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 4_200_000  # the longest memory, at four bytes a character
_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_UNDER_ANY_HOST = ("/hooks/", "/healthz")
_TOO_LARGE = f"The body is over the limit of {MAX_BODY_BYTES:,} bytes."
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, token: str, web_url: str | None) -> None:
        self._app = app
        self._web_url = web_url.lower().rstrip("/") if web_url else None
        self._token = token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > MAX_BODY_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(scope["path"], Headers(scope=scope))
        return await (refusal or self._app)(scope, receive_within_limit, send_with_headers)

    def _refusal(self, path: str, headers: Headers) -> JSONResponse | None:
        host, length = headers.get("host", "").lower(), headers.get("content-length", "")
        name, _, port = host.rpartition(":")
        is_ours = (name if port.isdecimal() else host) in _LOOPBACK
        is_proxied = self._web_url in (f"http://{host}", f"https://{host}")
        if not (is_ours or is_proxied or path.startswith(_UNDER_ANY_HOST)):
            return JSONResponse(
                {"detail": "The Host header must name this machine's loopback address, or web_url."}, 403
            )
        if headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", self._web_url):
            return JSONResponse({"detail": "Requests from another Origin are refused."}, 403)
        scheme, _, given = headers.get("authorization", "").partition(" ")
        is_known = scheme.lower() == "bearer" and secrets.compare_digest(given.strip().encode("latin-1"), self._token)
        if path.startswith("/api") and not is_known:
            return JSONResponse(
                {"detail": "Send the token as `Authorization: Bearer TOKEN`."}, 401, {"WWW-Authenticate": "Bearer"}
            )
        if length.isdecimal() and int(length) > MAX_BODY_BYTES:
            return JSONResponse({"detail": _TOO_LARGE}, 413)
        return None
