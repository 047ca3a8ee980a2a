"""Procedures as Agent Skills: a folder with a SKILL.md, which other agents read when its description fits."""

import re
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path

from ...errors import InputError
from ...formats.text import shorten
from ..source.parameters import as_json
from ..source.program import Program

_LONGEST_NAME = 60  # of the format's 64, which leaves room for a number
_LONGEST_DESCRIPTION = 1024


def write_skills(folder: Path, programs: Iterable[Program], doubts: Mapping[str, str] | None = None) -> list[Path]:
    """Write a folder for each, and give their paths. `doubts` says, by name, why a procedure is not trusted."""
    written: list[Path] = []
    for program in sorted(programs, key=lambda program: program.name):
        base = "-".join(re.findall("[a-z0-9]+", program.name.lower()))[:_LONGEST_NAME].strip("-") or "procedure"
        names = (f"{base}-{number}" if number > 1 else base for number in count(1))
        skill = next(folder / name for name in names if folder / name not in written)
        try:
            skill.mkdir(parents=True, exist_ok=True)
            page = _page(skill.name, program, (doubts or {}).get(program.name))
            (skill / "SKILL.md").write_text(page, encoding="utf-8")
            (skill / "procedure.py").write_text(program.source.lstrip("\n"), encoding="utf-8")
        except OSError as error:
            raise InputError(f"Cannot write {skill}: {error.strerror}. Skills go into a folder.") from error
        written.append(skill)
    return written


def _page(name: str, program: Program, doubt: str | None) -> str:
    import yaml

    when = f' Use it for requests like "{program.examples[0].goal}"' if program.examples else ""
    description = re.sub(r"<([^<>]*)>", r"[\1]", program.description + when)  # some hosts refuse what looks like a tag
    front = {"name": name, "description": shorten(description, _LONGEST_DESCRIPTION)}
    parameters = [
        f"- `{each.name}`: {each.expected}"
        + ("" if each.required else " (optional)" if each.default is None else f" (default {as_json(each.default)!r})")
        for each in program.parameters.values()
    ]
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", program.source)))
    sections = [
        f"---\n{yaml.safe_dump(front, sort_keys=False, allow_unicode=True, width=2000)}---",
        f"# {program.name}",
        program.description,
        doubt and f"**This is a draft:** {doubt}. Show the user what it would change, and wait for a yes.",
        parameters and "\n".join(["## What to take from the request", "", *parameters]),
        "## Steps",
        f"If you have a tool named `{program.name}`, which `pengenuity mcp` serves, call it. Otherwise do exactly what "
        "this program does. At `hand_over`, stop following it and use your own judgment. At `ask_model`, answer the "
        "question yourself.",
        program.calls and f"It needs these tools: {', '.join(f'`{tool}`' for tool in sorted(program.calls))}.",
        f"{fence}python\n{program.source.strip()}\n{fence}",
        "`pengenuity teach procedure.py` adds [the same program](procedure.py) to a Pengenuity store.",
    ]
    return "\n\n".join(section for section in sections if isinstance(section, str) and section) + "\n"
