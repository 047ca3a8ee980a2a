"""The rules and documents that procedures rest on, as they are today."""

from collections.abc import Iterable

from ...memory.profile import standing_rules
from ...memory.store.store import Store
from ...tools.documents.versions import SEARCH_TOOL, document_versions, names_cited
from .grants import Basis
from .procedure import Procedure
from .recording import RecordedCall, Recording


def basis_now(store: Store, procedure: Procedure) -> Basis:
    documents = document_versions(store, procedure.grants.basis.documents)
    return Basis(tools=procedure.signatures, rules=list(standing_rules(store)), documents=documents)


def documents_read(store: Store, calls: Iterable[RecordedCall]) -> dict[str, str]:
    """Today's version of each document that these calls were shown a passage of."""
    cited = {name for call in calls if call.tool == SEARCH_TOOL for name in names_cited(str(call.result))}
    return document_versions(store, cited)


def is_outdated(store: Store, recording: Recording) -> bool:
    """Whether the run followed a document that has changed since."""
    return document_versions(store, recording.documents) != recording.documents
