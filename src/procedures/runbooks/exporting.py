"""Procedures as Agent Skills: a folder with a SKILL.md, which other agents read when its description fits."""

import re
from contextlib import suppress
from itertools import count
from pathlib import Path

from ...errors import InputError
from ...formats.text import shorten
from ..source.parameters import as_json
from ..source.program import Program
from ..store.library import Library
from ..store.procedure import Procedure
from .cases import in_order
from .folder import PAGE
from .skill import CASES, SOURCE, read_skill, write_file, write_program

_LONGEST_NAME = 60  # of the format's 64, which leaves room for a number
_LONGEST_DESCRIPTION = 1024


def write_skills(library: Library, root: Path) -> list[Path]:
    """Write a folder for each procedure, and give their paths. That of a retired one is removed."""
    procedures, written = sorted(library.all(), key=lambda each: each.name), list[Path]()
    for procedure in (each for each in procedures if each.retired):
        _remove(root, procedure.name)
    for procedure in (each for each in procedures if not each.retired):
        base = _folder_name(procedure.name)
        names = (f"{base}-{number}" if number > 1 else base for number in count(1))
        folder = next(root / name for name in names if root / name not in written)
        body = procedure.runbook or _instructions(procedure.program, procedure.reason)
        write_file(folder / PAGE, f"{_front_matter(folder.name, procedure)}\n\n{body}\n")
        built_from = procedure.runbook if procedure.author == "model" else None
        write_program(folder, procedure.source, in_order(library.tests(procedure.id)), built_from)
        written.append(folder)
    return written


def _folder_name(name: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", name.lower()))[:_LONGEST_NAME].strip("-") or "procedure"


def _remove(root: Path, name: str) -> None:
    """Hosts take every skill that they find. Files that are not ours stay."""
    for folder in root.glob(f"{_folder_name(name)}*/"):
        with suppress(InputError):  # then it is somebody else's folder
            if (skill := read_skill(folder)).program and skill.program.name == name:
                for path in (skill.runbook.path, folder / SOURCE, folder / CASES):
                    path.unlink(missing_ok=True)
                if not any(folder.iterdir()):
                    folder.rmdir()


def _front_matter(name: str, procedure: Procedure) -> str:
    import yaml

    program = procedure.program
    draft = "A draft. " if procedure.runbook and procedure.reason else ""
    when = f' Use it for requests like "{program.examples[0].goal}"' if program.examples else ""
    # Some hosts refuse what looks like a tag, and some end the front matter at any three hyphens.
    description = re.sub(r"<([^<>]*)>", r"[\1]", re.sub("-{3,}", "--", draft + program.description + when))
    front = {"name": name, "description": shorten(description, _LONGEST_DESCRIPTION)}
    return f"---\n{yaml.safe_dump(front, sort_keys=False, allow_unicode=True, width=2000)}---"


def _instructions(program: Program, doubt: str | None) -> str:
    """For a procedure that has no runbook."""
    parameters = [
        f"- `{each.name}`: {each.expected}"
        + ("" if each.required else " (optional)" if each.default is None else f" (default {as_json(each.default)!r})")
        for each in program.parameters.values()
    ]
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", program.source)))
    sections = [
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
        "`pengenuity teach .` adds [the same program](procedure.py) to a Pengenuity store.",
    ]
    return "\n\n".join(section for section in sections if isinstance(section, str) and section)
