"""A procedure's folder: SKILL.md, procedure.py and cases.jsonl."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...errors import InputError, StorageError, naming
from ...formats.inputs import runbook_key
from ...system.decoding import read_text
from ...system.files import is_litter, replacing
from ..source.program import Program, read_source
from ..store.recording import Recording
from .cases import as_line, read_cases
from .folder import PAGE, Runbook, page_in, read_runbook

SOURCE, CASES = "procedure.py", "cases.jsonl"
_STAMP = re.compile(r"\s*^# Built from the runbook whose digest is (\w+)\.[ \t]*$", re.M)
_STAMP_CHARS = 8


@dataclass(frozen=True)
class Skill:
    folder: Path
    runbook: Runbook
    program: Program | None
    cases: list[Recording]
    is_stale: bool
    """The runbook has changed since the program was built."""

    @property
    def takes_input(self) -> bool:
        """Otherwise its page only describes a procedure that goals reach by their wording."""
        return self.program is None or list(self.program.parameters) == ["input"]


def read_skill(folder: Path, *, with_program: bool = True) -> Skill:
    if not folder.is_dir():
        raise InputError(f"{folder} is no folder. A runbook's folder holds {PAGE}, and perhaps {SOURCE} and {CASES}.")
    runbook, program, stamp = read_runbook(folder), None, None
    if with_program and (folder / SOURCE).exists():
        text = read_text(folder / SOURCE)
        stamp = _STAMP.search(text)
        with naming(folder / SOURCE):
            program = read_source(_STAMP.sub("", text))
    cases = read_cases(folder / CASES) if (folder / CASES).exists() else []
    return Skill(folder, runbook, program, cases, is_stale=bool(stamp and stamp[1] != _digest(runbook.text)))


def skill_folders(root: Path) -> Iterator[Path]:
    """The folder itself, or those inside it at any depth. Hidden ones are left out."""
    if not root.is_dir():
        raise InputError(f"{root} is no folder.")
    if page_in(root) or (root / SOURCE).exists():
        yield root
        return
    for child in sorted(root.iterdir()):
        if child.is_dir() and not is_litter(child.name) and not root.resolve().is_relative_to(child.resolve()):
            yield from skill_folders(child)


def write_program(folder: Path, source: str, cases: Sequence[Recording], built_from: str | None) -> None:
    """`built_from` is the runbook, if a model wrote the source from one."""
    stamp = f"\n\n# Built from the runbook whose digest is {_digest(built_from)}.\n" if built_from else ""
    if cases or (folder / CASES).exists():
        write_file(folder / CASES, "".join(map(as_line, cases)))
    write_file(folder / SOURCE, source.lstrip("\n") + stamp)


def write_runbook(runbook: Runbook, text: str) -> None:
    """Below the front matter that it has."""
    write_file(runbook.path, f"{runbook.front_matter}\n{text}\n".lstrip("\n"))


def write_file(path: Path, text: str) -> None:
    """These files are for sharing, so they get the usual permissions."""
    try:
        with replacing(path, private=False) as file:
            file.write(text)
    except StorageError as error:
        raise InputError(f"{error} Skills go into a folder.") from None


def _digest(runbook: str) -> str:
    return runbook_key(runbook)[:_STAMP_CHARS]
