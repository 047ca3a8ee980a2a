"""A runbook as people keep it: a document, or an Agent Skills folder whose SKILL.md holds it."""

import re
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from ...errors import InputError, naming
from ...formats.documents import file_text
from ...runs.journal import checked_goal
from ...system.decoding import read_bytes

PAGE = "SKILL.md"
_OPENING = re.compile(r"\s*---[ \t]*\n(?=(?:\s*#.*\n)*\s*[\w\"'-]+[ \t]*:)")  # a rule above prose opens nothing
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*$\n?", re.M)


@dataclass(frozen=True)
class Runbook:
    text: str
    name: str
    """From its front matter, or else that of its folder or file."""
    description: str
    path: Path
    front_matter: str
    """As it was written, with its two rules. Empty if there is none."""

    @property
    def folder(self) -> Path | None:
        """None for a document that stands alone."""
        return self.path.parent if _is_page(self.path) else None


def read_runbook(place: str | PathLike[str]) -> Runbook:
    """From a file, or from a folder's SKILL.md."""
    path = Path(place)
    if path.is_dir():
        if (page := page_in(path)) is None:
            raise InputError(f"{path} has no {PAGE}, which is where a folder keeps its runbook.")
        path = page
    front_matter, body = _split(path, file_text(read_bytes(path), str(path)))
    fields = _fields(path, front_matter)
    if not body.strip():
        raise InputError(f"{path} holds no runbook. Write what is to be done with each input.")
    with naming(path):
        text = checked_goal(body, "runbook")
    name = fields.get("name") or (path.resolve().parent.name if _is_page(path) else path.stem)
    return Runbook(text, name, fields.get("description", ""), path, front_matter)


def page_in(folder: Path) -> Path | None:
    return next((path for path in sorted(folder.iterdir()) if _is_page(path)), None)


def _is_page(path: Path) -> bool:
    return path.name.casefold() == PAGE.casefold()


def _split(path: Path, text: str) -> tuple[str, str]:
    if not (opening := _OPENING.match(text)):
        return "", text
    if not (closing := _CLOSING.search(text, opening.end())):
        raise InputError(f"{path}, line 1: the front matter is never closed. End it with a line of ---.")
    return text[: closing.end()], text[closing.end() :]


def _fields(path: Path, front_matter: str) -> dict[str, str]:
    if not front_matter:
        return {}
    import yaml

    try:
        fields = next(yaml.load_all(front_matter, yaml.BaseLoader))  # to which every value is text
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None) or error
        raise InputError(
            f"{path}, line {mark.line + 1 if mark else 1}: the front matter is not YAML ({problem}). "
            "Put quotes around a text that holds a colon."
        ) from None
    if not isinstance(fields, dict):
        raise InputError(f"{path}, line 2: the front matter must be lines such as `name: refunds`.")
    return {name.casefold(): value.strip() for name, value in fields.items() if isinstance(value, str)}
