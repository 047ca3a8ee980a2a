"""Finds everything that Pengenuity offers: Python names, commands, routes and settings."""

import dataclasses
import inspect
import pkgutil
import re
from collections.abc import Iterator
from functools import cache, cached_property
from importlib import import_module
from typing import Any, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from typer.main import get_command

import pengenuity
import pengenuity.integrations
from pengenuity.cli.app import app
from pengenuity.settings import Settings
from pengenuity.web.app import create_api

PUBLIC_MODULES = (pengenuity, pengenuity.integrations)


def names() -> Iterator[tuple[str, Any]]:
    for module in PUBLIC_MODULES:
        for name in module.__all__:
            yield f"{module.__name__}.{name}", getattr(module, name)


def members(owner: type) -> dict[str, Any]:
    """The methods and properties that we wrote, without those inherited from a library."""
    return {
        name: member
        for base in reversed(owner.__mro__)
        if _is_ours(base)
        for name, member in vars(base).items()
        if not name.startswith("_") and inspect.isroutine(function_of(member)) and name != "model_post_init"
    }


def function_of(member: Any) -> Any:
    if isinstance(member, property):
        return member.fget
    return member.func if isinstance(member, cached_property) else getattr(member, "__func__", member)


def is_property(member: Any) -> bool:
    return isinstance(member, property | cached_property)


def parameters(function: Any) -> list[inspect.Parameter]:
    if inspect.isclass(function) and issubclass(function, BaseException):
        return []
    return [p for p in inspect.signature(function).parameters.values() if p.name not in ("self", "cls")]


def fields(owner: type) -> dict[str, Any]:
    """The annotations of a class of plain data."""
    if issubclass(owner, BaseModel):
        return {name: field.annotation for name, field in owner.model_fields.items()}
    if dataclasses.is_dataclass(owner):
        return {field.name: field.type for field in dataclasses.fields(owner) if not field.name.startswith("_")}
    return {}


def result_types() -> dict[str, type]:
    """Our classes that public calls return, directly or in a field, and that are not exported themselves."""
    exported = [value for _, value in names()]
    found: dict[str, type] = {}
    waiting = list(exported)
    while waiting:
        for kind in _mentioned(waiting.pop()):
            if kind not in exported and kind not in found.values():
                assert kind.__name__ not in found, f"two result types are called {kind.__name__}"
                found[kind.__name__] = kind
                waiting.append(kind)
    return dict(sorted(found.items()))


def commands(group: Any = None, path: str = "pengenuity") -> Iterator[tuple[str, Any]]:
    for name, command in sorted((group or get_command(app)).commands.items()):
        is_group = hasattr(command, "commands")
        if not command.hidden and (not is_group or command.invoke_without_command):
            yield f"{path} {name}", command
        if is_group:
            yield from commands(command, f"{path} {name}")


def settings(section: type[BaseModel] = Settings, prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    for name, field in section.model_fields.items():
        if inspect.isclass(field.annotation) and issubclass(field.annotation, BaseModel):
            yield from settings(field.annotation, f"{prefix}{name}.")
        else:
            yield prefix + name, field
            for entry in filter(_is_ours, get_args(field.annotation) if get_origin(field.annotation) is dict else ()):
                yield from settings(entry, f"{prefix}{name}.NAME.")


def _is_ours(kind: Any) -> bool:
    return inspect.isclass(kind) and kind.__module__.startswith("pengenuity.")


def _mentioned(value: Any) -> Iterator[type]:
    functions = [function_of(member) for member in members(value).values()] if inspect.isclass(value) else [value]
    annotations = [inspect.signature(function).return_annotation for function in functions]
    annotations += fields(value).values() if inspect.isclass(value) else []
    # By name, since many annotations are strings whose imports are put off.
    for dotted in re.findall(r"[\w.]+", str(annotations)):
        matches = [kind for name, kind in _classes().items() if name == dotted or name.endswith(f".{dotted}")]
        assert len(matches) < 2, f"{dotted} is ambiguous: {matches}"
        yield from matches


@cache
def _classes() -> dict[str, type]:
    modules = [import_module(module.name) for module in pkgutil.walk_packages(pengenuity.__path__, "pengenuity.")]
    kinds = [kind for module in modules for kind in vars(module).values() if _is_ours(kind)]
    return {f"{kind.__module__}.{kind.__name__}": kind for kind in kinds}


def routes() -> Iterator[tuple[str, list[str]]]:
    """Each route with the names of its parameters and body fields."""
    spec = create_api().openapi()
    for path, methods in spec["paths"].items():
        for method, operation in methods.items():
            body = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
            shape = spec["components"]["schemas"].get(body.get("$ref", "").rpartition("/")[2], {})
            taken = [entry["name"] for entry in operation.get("parameters", ()) if entry["in"] == "query"]
            yield f"{method.upper()} {path}", [*taken, *shape.get("properties", ())]
