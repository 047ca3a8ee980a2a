"""Writes docs/reference.md from the code."""

import inspect
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pengenuity.settings import ENVIRONMENT

from . import surface

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs/reference.md"
_EVERYWHERE = ("--dir", "--namespace", "--json")
_OPTION_GROUPS = {
    "TOOLS": ("--tools", "--docs", "--mcp", "--openapi", "--no-builtin-tools"),
    "BUDGETS": ("--max-steps", "--max-tokens", "--max-cost", "--timeout"),
}


def page() -> str:
    intro = [
        "# Reference",
        "",
        "What is not listed here is private, and may change. `make reference` writes this page from the code.",
    ]
    return "\n".join([*intro, *_commands(), *_python(), *_results(), *_settings(), *_routes()]) + "\n"


def _item(term: str, meaning: str) -> str:
    return f"- {term}: {' '.join(meaning.split())}"


def _names(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _summary(thing: Any) -> str:
    return (inspect.getdoc(thing) or "").partition("\n\n")[0]


def _call(name: str, function: Any) -> str:
    bare = [parameter.replace(annotation=parameter.empty) for parameter in surface.parameters(function)]
    return f"`{name}{inspect.Signature(bare)}`"


def _commands() -> Iterator[str]:
    yield from ("", "## Commands", "")
    yield "`pengenuity COMMAND --help` explains each option. Every command takes `--dir` and `--namespace`, and every"
    yield "one that reports takes `--json`."
    yield from (f"`[{group}]` stands for {_names(flags)}." for group, flags in _OPTION_GROUPS.items())
    yield ""
    for path, command in surface.commands():
        yield _item(f"`{_usage(path, command)}`", command.help)


def _usage(path: str, command: Any) -> str:
    arguments = [p for p in command.params if p.param_type_name == "argument"]
    flags = [p.opts[0] for p in command.params if p not in arguments and p.opts[0] not in _EVERYWHERE]
    for group, members in _OPTION_GROUPS.items():
        if set(members) <= set(flags):
            flags = [*(flag for flag in flags if flag not in members), group]
    places = [p.name.upper() if p.required else f"[{p.name.upper()}]" for p in arguments]
    needed = {p.opts[0] for p in command.params if p.required}
    options = [flag if flag in needed else f"[{flag}]" for flag in flags]
    return " ".join([path.removeprefix("pengenuity "), *places, *options])


def _python() -> Iterator[str]:
    yield from ("", "## Python")
    errors = []
    for path, value in surface.names():
        if inspect.isclass(value) and issubclass(value, BaseException):
            errors.append(_item(f"`{path}`", _summary(value)))
            continue
        yield from ("", f"### {path}", "")
        if not (inspect.isclass(value) and surface.fields(value)):
            yield from (_call(value.__name__, value), "")
        yield inspect.getdoc(value).replace("\nArgs:\n", "\n").replace("\n        ", " ").replace("\n    ", "\n- ")
        if inspect.isclass(value) and surface.members(value):
            yield from ("", "Members:", "", *_members(value))
    yield from ("", "### Errors", "", *errors)


def _members(owner: type) -> Iterator[str]:
    """Those that say the same share a line."""
    terms: dict[str, list[str]] = {}
    for name, member in surface.members(owner).items():
        function = surface.function_of(member)
        term = f"`{name}`" if surface.is_property(member) else _call(name, function)
        terms.setdefault(_summary(function), []).append(term)
    return (_item(", ".join(alike), summary) for summary, alike in terms.items())


def _results() -> Iterator[str]:
    yield from ("", "### What calls return", "", "These are read by attribute, and not imported.", "")
    kinds = surface.result_types()
    for name, kind in kinds.items():
        base = kind.__base__
        if base in kinds.values():
            added = [attribute for attribute in _attributes(kind) if attribute not in _attributes(base)]
            yield _item(name, f"all of {base.__name__}, and {_names(added)}")
        else:
            yield _item(name, _names(_attributes(kind)))


def _attributes(kind: type) -> list[str]:
    return [*surface.fields(kind), *surface.members(kind)]


def _settings() -> Iterator[str]:
    yield from ("", "## Settings", "", "A dot stands for nesting in `config.yaml`. Defaults are in parentheses.", "")
    variables = {name: variable for variable, name in ENVIRONMENT.items()}
    for name, field in surface.settings():
        term = f"`{name}` or `{variables[name]}`" if name in variables else f"`{name}`"
        default = field.get_default(call_default_factory=True)
        if default not in (None, "", (), [], {}):
            term += f" ({', '.join(default) if isinstance(default, tuple) else default})"
        yield _item(term, field.description)


def _routes() -> Iterator[str]:
    routes = list(surface.routes())
    storewide = [route for route, taken in routes if "namespace" not in taken]
    yield from ("", "## Routes", "")
    yield "Each stands with its parameters and body fields, and a running server explains it at `/docs`."
    yield f"All take `namespace`, except {_names(storewide)}."
    yield ""
    for route, taken in routes:
        own = [name for name in taken if name != "namespace"]
        yield _item(f"`{route}`", _names(own)) if own else f"- `{route}`"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
