"""The rules and documents that procedures rest on, as they are today. Files and notes count as documents."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import Any

from ...errors import InputError
from ...formats.text import compact, digest
from ...memory.language.words import content_terms
from ...memory.profile import USER, is_rule, shown_profile, standing_rules
from ...memory.recollections import still_says, visible
from ...memory.records import ENTITY, SUMMARY, Recollection
from ...memory.store.store import Store
from ...settings.secrets import conceal
from ...tools.builtin.workspace import Workspace
from ...tools.documents.versions import SEARCH_TOOL, document_versions, names_cited
from .grants import FILE, NOTE, Basis, is_note
from .procedure import Procedure
from .recording import RecordedCall, Recording

READ_FILE = "read_file"
_CHANGED = "changed since"  # as a version, it is never today's


def basis_now(store: Store, procedure: Procedure) -> Basis:
    documents = _versions(store, procedure.grants.basis.documents)
    return Basis(tools=procedure.signatures, rules=list(standing_rules(store)), documents=documents)


def documents_read(store: Store, calls: Iterable[RecordedCall]) -> dict[str, str]:
    """Today's version of each document that these calls were shown a passage of."""
    cited = {name for call in calls if call.tool == SEARCH_TOOL for name in names_cited(str(call.result))}
    return document_versions(store, cited)


def notes_shown(
    store: Store, goal: str, calls: Sequence[RecordedCall], recalled: Iterable[Recollection]
) -> dict[str, str]:
    """What the user has stated and a run may have followed: facts that it recalled, or had in the profile."""
    shown = {each.id: each.text for each in recalled if each.kind == "semantic" and not each.episode}
    terms = set(content_terms(f"{goal} {compact([call.args for call in calls])}")) - {USER}
    shown |= {fact.id: fact.text for fact in shown_profile(store) if terms.intersection(content_terms(fact.text))}
    return {
        NOTE + id: digest(note.text) if still_says(note, shown[id]) else _CHANGED
        for id, note in visible(store, list(shown)).items()
        if note.type not in (SUMMARY, ENTITY) and not is_rule(note)
    }


def file_read(store: Store, call: RecordedCall, *, is_case: bool) -> dict[str, str]:
    """The version of the workspace file that this call read. A case outlives many, and counts for today's."""
    workspace, path = Workspace.of(store.settings), str(call.args.get("path"))
    if (version := workspace.version(path)) is None:
        return {}
    lines: list[Any] = [call.args.get("first_line"), call.args.get("last_line")]
    with suppress(InputError):
        if is_case or conceal(workspace.read_file(path, *lines)) == call.result:
            return {FILE + path: version}
    return {FILE + path: _CHANGED}


def has_read_anew(store: Store, procedure: Procedure, recording: Recording) -> bool:
    """False if a document has changed, and the run did not read what it says now. Notes come to a run unasked."""
    known, now = procedure.grants.basis.documents, basis_now(store, procedure).documents
    if all(is_note(name) or now.get(name) == version for name, version in known.items()):
        return True
    return bool(documents_read(store, recording.calls)) or any(call.tool == READ_FILE for call in recording.calls)


def is_outdated(store: Store, recording: Recording) -> bool:
    """Whether the run followed a document that has changed since."""
    return _versions(store, recording.documents) != recording.documents


def _versions(store: Store, names: Collection[str]) -> dict[str, str]:
    """Of those that are still there."""
    found = document_versions(store, [name for name in names if not name.startswith((FILE, NOTE))])
    for name in (name for name in names if name.startswith(FILE)):
        if version := Workspace.of(store.settings).version(name.removeprefix(FILE)):
            found[name] = version
    if ids := [name.removeprefix(NOTE) for name in filter(is_note, names)]:
        notes = visible(store, ids).values()
        found |= {NOTE + note.id: digest(note.text) for note in notes if still_says(note, note.text)}
    return found
