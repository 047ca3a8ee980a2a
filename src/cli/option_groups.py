"""Options that several commands share, declared once. Typer has no such thing."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Each parameter whose type is a dataclass becomes one option for each field."""
    groups: dict[str, Any] = {}
    options: list[Parameter] = []
    for parameter in signature(command).parameters.values():
        if is_dataclass(parameter.annotation):
            groups[parameter.name] = parameter.annotation
            options += signature(groups[parameter.name]).parameters.values()
        else:
            options.append(parameter)

    @wraps(command)
    def grouped(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        command(**given)

    flat = Signature([option.replace(kind=Parameter.KEYWORD_ONLY) for option in options])
    grouped.__signature__ = flat  # type: ignore[attr-defined]
    return grouped
