"""The schemas of the tools that runs had, so that upkeep, which has no tools, can have programs written."""

import json
from collections.abc import Mapping
from functools import cached_property
from itertools import islice

from ...errors import InputError
from ...memory.store.store import Store
from ...tools.adapters.functions import RemoteFunction
from ...tools.tool import Tool

_PROPERTY = "tool schemas"
_MOST = 150


def note_tools(store: Store, tools: Mapping[str, Tool]) -> None:
    described = [[t.name, t.description, t.parameters, t.read_only, t.signature] for t in islice(tools.values(), _MOST)]
    if tools and (text := json.dumps(described, default=str)) != _noted(store):
        with store.database.write() as connection:
            store.database.set_property(connection, store.namespace, _PROPERTY, text)


def known_tools(store: Store) -> dict[str, Tool]:
    """They describe and check calls, and cannot be run."""
    tools: dict[str, Tool] = {}
    for name, description, schema, read_only, signature in json.loads(_noted(store) or "[]"):
        tools[name] = _Described(name, description, RemoteFunction(schema, _refuse), read_only, source=signature)
    return tools


class _Described(Tool):
    @cached_property
    def signature(self) -> str:
        """That of the real tool, whose schema may have been written another way."""
        return self.source


def _refuse(args: object) -> None:
    raise InputError("Only the schema of this tool is known here.")


def _noted(store: Store) -> str | None:
    with store.database.read() as connection:
        return store.database.get_property(connection, store.namespace, _PROPERTY)
