"""The tools in a user's Python file, and those that installed packages offer."""

import inspect
import logging
import sys
import traceback
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from ...errors import InputError, did_you_mean
from ...formats.text import digest
from ...system.decoding import read_text
from ..failures import describe
from ..tool import Tool
from .agent_tool import AgentTool
from .conversion import ToolLike, from_source, is_tool_object

logger = logging.getLogger(__name__)

ENTRY_POINT_GROUP = "pengenuity.tools"


def tools_in_file(path: Path) -> list[Tool]:
    code = read_text(path)
    try:
        tools = _tools_in_module(_execute(code, path), path.name)
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        where = f"{path}, line {lines[-1]}" if lines else path
        raise InputError(f"Cannot load the tools in {where}: {describe(error)}") from error
    if not tools:
        raise InputError(f"{path} has no tools. Define a public function, a LangChain tool or an AgentTool in it.")
    return tools


def installed_tools() -> Iterator[Tool]:
    """A broken package is named and left out, since the user did not ask for it in this run."""
    for entry in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name):
        source = f"package {entry.dist.name if entry.dist else entry.name}"
        try:
            offered = entry.load()
            if isinstance(offered, ModuleType):
                yield from _tools_in_module(offered, source)
            else:
                yield from from_source(source, offered if isinstance(offered, list | tuple) else [offered])
        except (Exception, SystemExit) as error:  # noqa: BLE001
            logger.warning("Left out the tools %r of the %s: %s", entry.name, source, describe(error))


def _execute(code: str, path: Path) -> ModuleType:
    # A name of its own, so that a file called json.py shadows nothing, and last on the path for the same reason.
    module = ModuleType(f"pengenuity_tools_{digest(path)}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    exec(compile(code, path, "exec"), vars(module))
    return module


def _tools_in_module(module: ModuleType, source: str) -> list[Tool]:
    tools = from_source(source, _offered(module))
    names = _read_only_names(getattr(module, "READ_ONLY", False), tools)
    return [replace(tool, read_only=True) if tool.name in names else tool for tool in tools]


def _offered(module: ModuleType) -> list[ToolLike]:
    exported = getattr(module, "__all__", None)
    names = [name for name in vars(module) if not name.startswith("_")] if exported is None else exported
    objects: dict[int, ToolLike] = {}
    functions: dict[int, ToolLike] = {}
    for name in names:
        value = getattr(module, name)
        for item in value if isinstance(value, list | tuple) else [value]:
            if is_tool_object(item):
                objects[id(item)] = item
        if _is_function(value) and (exported or (value.__module__ == module.__name__ and name != "main")):
            functions.setdefault(id(value), value if value.__name__ == name else AgentTool(name, value, ""))
    # A function that a tool wraps is offered only as that tool: bare, it would skip the tool's approval.
    wrapped = {id(getattr(tool, part, None)) for tool in objects.values() for part in ("func", "coroutine")}
    return [*(function for key, function in functions.items() if key not in wrapped), *objects.values()]


def _is_function(value: Any) -> bool:
    return callable(value) and not inspect.isclass(value) and inspect.isroutine(inspect.unwrap(value))


def _read_only_names(declared: Any, tools: list[Tool]) -> list[str]:
    if isinstance(declared, bool):
        # A blanket declaration does not cover a tool whose calls matter enough to need permission.
        return [tool.name for tool in tools if declared and not tool.asks_first]
    names = [tool.name for tool in tools]
    listed = [declared] if isinstance(declared, str) else declared
    if not isinstance(listed, list | tuple | set | frozenset):
        raise InputError("READ_ONLY must be True or a list of names.")
    listed = [getattr(item, "name", None) or getattr(item, "__name__", item) for item in listed]
    for name in listed:
        if name not in names:
            raise InputError(f"READ_ONLY names {name!r}, which is not a tool here.{did_you_mean(str(name), names)}")
    return listed
