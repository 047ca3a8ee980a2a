"""Each operation as a tool. FastMCP works out its arguments and builds its requests."""

import base64
import logging
import os
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import httpx

from ...errors import InputError, needs_extra
from ...formats.text import shorten
from ...settings.secrets import keep_secret
from ..adapters.conversion import safe_name
from ..adapters.functions import RemoteFunction
from ..failures import CutOffError, ToolError, describe
from ..media import is_binary
from ..plain_data import MAX_RESULT_CHARS
from ..tool import Tool
from .spec import Spec, load_spec
from .tidying import Json, Tidier

with needs_extra("openapi"):
    from fastmcp.utilities.openapi import parse_openapi_to_http_routes
    from fastmcp.utilities.openapi.director import RequestDirector
    from jsonschema_path import SchemaPath

logger = logging.getLogger(__name__)

_METHODS = ("get", "put", "post", "delete", "patch", "head", "options", "trace")
_LONGEST_DESCRIPTION = 1000


def openapi_tools(place: str, timeout: float) -> list[Tool]:
    """Every operation that can be loaded. The others are named."""
    api, tools = _Api(load_spec(place), timeout), []
    for path, method, item, operation in api.operations():
        try:
            tools.append(api.tool(path, method, item, operation))
        except Exception as error:  # noqa: BLE001  (one odd operation must not cost the others)
            logger.warning("Left out %s %s of %s: %s", method.upper(), path, place, shorten(describe(error), 200))
    if not tools:
        raise InputError(f"{place} has no operation that can be loaded.")
    return tools


class _Api:
    def __init__(self, spec: Spec, timeout: float) -> None:
        self._spec = spec
        self._timeout = timeout
        self._tidier = Tidier(spec.document)
        # Each API has variables of its own, so that one's key is never sent to another.
        self._prefix = "OPENAPI_" + (re.sub(r"[^A-Z0-9]+", "_", spec.title.upper()).strip("_") or "API")

    def operations(self) -> Iterator[tuple[str, str, Json, Any]]:
        for path, entry in self._spec.document["paths"].items():
            item = self._tidier.resolved(entry)
            for method in (key for key in item if str(key).lower() in _METHODS):
                yield "/" + str(path).strip().lstrip("/"), method.lower(), item, item[method] or {}

    def tool(self, path: str, method: str, item: Json, operation: Any) -> Tool:
        if not isinstance(operation, dict):
            raise InputError("it is not an object")
        tidy = self._tidier.spec_of(path, method, item, operation)
        [route] = parse_openapi_to_http_routes(tidy)
        director = RequestDirector(SchemaPath.from_dict(tidy))
        texts = dict.fromkeys(str(operation[key]).strip() for key in ("summary", "description") if operation.get(key))
        name = safe_name(str(operation.get("operationId") or ""))
        send = partial(self._call, director, route, self._spec.base_url(operation, item))
        return Tool(
            name if name != "tool" else safe_name(f"{method}_{path.strip('/')}"),
            "\n".join(texts)[:_LONGEST_DESCRIPTION] or f"{method.upper()} {path}",
            RemoteFunction(route.flat_param_schema, send),
            read_only=method == "get",
            asks_first=method != "get",
            source=f"API {self._spec.title}",
        )

    def _call(self, director: RequestDirector, route: Any, base_url: str | None, given: dict[str, Any]) -> Any:
        base_url = os.environ.get(f"{self._prefix}_URL") or base_url
        if not base_url:
            raise ToolError(f"its spec names no server. Set {self._prefix}_URL")
        built = director.build(route, given, base_url)
        headers, query = self._credentials()
        url = httpx.URL(str(built.url)).copy_merge_params(query) if query else str(built.url)
        sent = {"headers": dict(built.headers) | headers, "content": built.read(), "timeout": self._timeout}
        body = bytearray()
        try:
            with httpx.stream(built.method, url, **sent) as response:  # type: ignore[arg-type]
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > MAX_RESULT_CHARS:
                        raise CutOffError(f"its reply is over the limit of {MAX_RESULT_CHARS:,} bytes")
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise ToolError(f"cannot reach {base_url}: {error}") from None
        except httpx.HTTPError as error:
            raise CutOffError(describe(error)) from None
        text = body.decode(response.encoding or "utf-8", errors="replace")
        if response.status_code in (502, 504):  # a gateway lost the reply, and not necessarily the request
            raise CutOffError(f"{response.status_code} {response.reason_phrase}")
        if not response.is_success:
            hint = f" Its key goes in {self._prefix}_TOKEN." if response.status_code in (401, 403) else ""
            raise ToolError(f"{response.status_code} {response.reason_phrase}: {text[:500]}{hint}")
        if is_binary(data := bytes(body)):
            return data
        return text or f"{response.status_code} {response.reason_phrase}"

    def _credentials(self) -> tuple[dict[str, str], dict[str, str]]:
        """Headers and query parameters, as the spec's first security scheme asks; a bearer token by default."""
        token = os.environ.get(f"{self._prefix}_TOKEN")
        if not token:
            return {}, {}
        document, resolved = self._spec.document, self._tidier.resolved
        schemes = resolved(
            resolved(document.get("components")).get("securitySchemes") or document.get("securityDefinitions")
        )
        scheme = resolved(next(iter(schemes.values()), None))
        if scheme.get("type") == "apiKey":
            pair = {str(scheme.get("name")): token}
            cookie = {"cookie": f"{scheme.get('name')}={token}"}
            return {"query": ({}, pair), "cookie": (cookie, {})}.get(str(scheme.get("in")), (pair, {}))
        if "basic" in (str(scheme.get("scheme")).lower(), scheme.get("type")):
            keep_secret(encoded := base64.b64encode(token.encode()).decode())
            return {"authorization": f"Basic {encoded}"}, {}
        return {"authorization": f"Bearer {token}"}, {}
