"""A correction is a line that is added to a runbook, below what its author wrote."""

from ...errors import InputError
from ...formats.inputs import runbook_key
from ...runs.journal import checked_goal
from ..store.library import Library
from ..store.procedure import Procedure

_HEADING = "\n\n## Corrections\n\nWhere these differ from what is said above, the later one holds.\n"


def corrected(runbook: str, note: str) -> str:
    line = "\n- " + " ".join(checked_goal(note, "correction").split())
    if runbook.endswith(line):
        raise InputError("That is the runbook's last correction already.")
    return checked_goal(runbook + (line if _HEADING in runbook else _HEADING + line), "runbook")


def procedure_for(library: Library, runbook: str) -> Procedure | None:
    """Also one that has been corrected since, so that a correction reaches whoever still sends the text without it."""
    if procedure := library.for_runbook(runbook):
        return procedure
    key = runbook_key(runbook)
    with_corrections = (each for each in library.all() if key in map(runbook_key, _earlier_texts(each.runbook or "")))
    return next(with_corrections, None)


def corrections_since(runbook: str, latest: str) -> str:
    """The lines that `latest` has added, if that is all it has done."""
    key = runbook_key(runbook)
    earlier = next((text for text in _earlier_texts(latest) if runbook_key(text) == key), latest)
    return latest[len(earlier) :].removeprefix(_HEADING).strip()


def _earlier_texts(runbook: str) -> list[str]:
    first, heading, lines = runbook.partition(_HEADING)
    if not heading:
        return []
    notes = lines.split("\n- ")
    return [first, *(first + heading + "\n- ".join(notes[:count]) for count in range(2, len(notes)))]
