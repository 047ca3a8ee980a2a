"""Writes docs/reference.md from the code."""

import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pengenuity.settings import ENVIRONMENT

from . import surface

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs/reference.md"
_EVERYWHERE = ("--dir", "--namespace", "--json")


def page() -> str:
    intro = [
        "# Reference",
        "",
        "Everything that is public. What is not listed here is private, and may change.",
        "`make reference` writes this page from the code.",
    ]
    return "\n".join([*intro, *_commands(), *_python(), *_settings(), *_routes()]) + "\n"


def _table(title: str, *headings: str) -> list[str]:
    return ["", title, "", _row(*headings), _row(*["---"] * len(headings))]


def _row(*cells: object) -> str:
    return f"| {' | '.join(' '.join(str(cell).split()).replace('|', '&#124;') for cell in cells)} |"


def _summary(thing: Any) -> str:
    return (inspect.getdoc(thing) or "").partition("\n\n")[0]


def _call(name: str, function: Any) -> str:
    bare = [parameter.replace(annotation=parameter.empty) for parameter in surface.parameters(function)]
    return f"`{name}{inspect.Signature(bare)}`"


def _commands() -> Iterator[str]:
    title = "## Commands\n\nEvery command takes `--dir` and `--namespace`, and every one that reports takes `--json`."
    yield from _table(
        f"{title}\n`pengenuity COMMAND --help` explains each option.", "Command", "What it does", "Options"
    )
    for path, command in surface.commands():
        arguments = [p for p in command.params if p.param_type_name == "argument"]
        usage = [
            path.removeprefix("pengenuity "),
            *(p.name.upper() if p.required else f"[{p.name.upper()}]" for p in arguments),
        ]
        flags = [f"`{p.opts[0]}`" for p in command.params if p not in arguments and p.opts[0] not in _EVERYWHERE]
        yield _row(f"`{' '.join(usage)}`", command.help, " ".join(flags))


def _python() -> Iterator[str]:
    yield from ("", "## Python")
    for path, value in surface.names():
        is_error = inspect.isclass(value) and issubclass(value, BaseException)
        called = (
            []
            if is_error or surface.fields(value if inspect.isclass(value) else object)
            else [_call(value.__name__, value), ""]
        )
        text = inspect.getdoc(value).replace("\nArgs:\n", "\n").replace("\n        ", " ").replace("\n    ", "\n- ")
        yield from ("", f"### {path}", "", *called, text)
        found = surface.members(value) if inspect.isclass(value) else {}
        yield from _table("", "Member", "What it does")[2:] if found else ()
        for name, member in found.items():
            function = surface.function_of(member)
            yield _row(f"`{name}`" if surface.is_property(member) else _call(name, function), _summary(function))
    yield from _table("### What calls return\n\nThese are read by attribute, and not imported.", "Type", "Fields")
    for name, kind in surface.result_types().items():
        yield _row(name, ", ".join(f"`{field}`" for field in (*surface.fields(kind), *surface.members(kind))))


def _settings() -> Iterator[str]:
    variables = {name: f"`{variable}`" for variable, name in ENVIRONMENT.items()}
    yield from _table(
        "## Settings\n\nA dot stands for nesting in `config.yaml`.", "Setting", "Variable", "Default", "Meaning"
    )
    for name, field in surface.settings():
        default = field.get_default(call_default_factory=True)
        shown = ", ".join(default) if isinstance(default, tuple) else "" if default in (None, {}) else default
        yield _row(f"`{name}`", variables.get(name, ""), shown, field.description)


def _routes() -> Iterator[str]:
    yield from _table("## Routes", "Route", "What it does", "Takes")
    for route, operation, taken in surface.routes():
        yield _row(f"`{route}`", operation["description"], ", ".join(f"`{name}`" for name in taken))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
