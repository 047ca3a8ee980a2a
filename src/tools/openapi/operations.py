"""Each operation as a tool. FastMCP works out its arguments and builds its requests."""

import base64
import json
import logging
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import httpx

from ...errors import InputError, needs_extra
from ...formats.text import cut, shorten
from ...settings.secrets import conceal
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
_REPLY_LOST = (502, 504, 520, 524)  # by a gateway, which may have passed the request on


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
        self._prefix = "OPENAPI_" + (_in_capitals(spec.title) or "API")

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
        send = partial(self._call, director, route, self._spec.base_url(operation, item), operation)
        return Tool(
            safe_name(str(operation.get("operationId") or f"{method}_{path.strip('/')}")),
            "\n".join(texts)[:_LONGEST_DESCRIPTION] or f"{method.upper()} {path}",
            RemoteFunction(route.flat_param_schema, send),
            read_only=method == "get",
            asks_first=method != "get",
            source=f"API {self._spec.title}",
            server=self._spec.title,
        )

    def _call(
        self, director: RequestDirector, route: Any, base_url: str | None, operation: Json, given: dict[str, Any]
    ) -> Any:
        base_url = os.environ.get(f"{self._prefix}_URL") or base_url
        if not base_url:
            raise ToolError(f"its spec names no server. Set {self._prefix}_URL")
        _require_whole_path(route, given)
        built = director.build(route, given, base_url)
        headers, query = self._credentials(operation)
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
        return self._result(response, bytes(body))

    def _result(self, response: httpx.Response, body: bytes) -> Any:
        status = f"{response.status_code} {response.reason_phrase}"
        text = body.decode(response.encoding or "utf-8", errors="replace")
        if response.status_code in _REPLY_LOST:
            raise CutOffError(status)
        if not response.is_success:
            hint = f" Its key goes in {self._prefix}_TOKEN." if response.status_code in (401, 403) else ""
            raise ToolError(f"{status}: {cut(conceal(text), 500)}{hint}")
        if "json" in response.headers.get("content-type", ""):
            with suppress(ValueError, RecursionError):  # then it stays a text
                return json.loads(text)
        return body if is_binary(body) else text or status

    def _credentials(self, operation: Json) -> tuple[dict[str, str], dict[str, str]]:
        """Headers and query parameters, as the operation's security asks."""
        headers: dict[str, str] = {}
        query: dict[str, str] = {}
        for name, scheme in self._schemes(operation).items():
            token = os.environ.get(f"{self._prefix}_{_in_capitals(name)}_TOKEN") or os.environ.get(
                f"{self._prefix}_TOKEN"
            )
            if not token:
                continue
            kind, place, field = scheme.get("type"), scheme.get("in"), str(scheme.get("name"))
            if kind == "apiKey" and place == "cookie":
                headers["cookie"] = f"{field}={token}"
            elif kind == "apiKey":
                (query if place == "query" else headers)[field] = token
            elif "basic" in (str(scheme.get("scheme")).lower(), kind):
                headers["authorization"] = f"Basic {base64.b64encode(token.encode()).decode()}"
            else:
                headers["authorization"] = f"Bearer {token}"
        return headers, query

    def _schemes(self, operation: Json) -> dict[str, Json]:
        """Those of its first way to sign in. If the spec names none, its first scheme, or else a bearer token."""
        document, resolved = self._spec.document, self._tidier.resolved
        defined = resolved(
            resolved(document.get("components")).get("securitySchemes") or document.get("securityDefinitions")
        )
        if operation.get("security") == []:
            return {}
        ways = operation.get("security") or document.get("security")
        listed = (way for way in (ways if isinstance(ways, list) else ()) if way and isinstance(way, dict))
        names = next(listed, None) or list(defined)[:1] or ["bearer"]
        return {str(name): resolved(defined.get(name)) for name in names}


def _require_whole_path(route: Any, given: dict[str, Any]) -> None:
    """An empty id would turn the address of one item into that of the whole collection."""
    for name, use in route.parameter_map.items():
        value = given.get(name)
        parts = value if isinstance(value, list) else [value]
        if use["location"] == "path" and (value in ([], {}) or any(not str(part).strip() for part in parts)):
            raise ToolError(f"{name} is empty, and is a part of the address")


def _in_capitals(name: str) -> str:
    return re.sub(r"[^A-Z0-9]+", "_", name.upper()).strip("_")
