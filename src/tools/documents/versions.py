"""Which documents a search has cited, and whether they still say the same."""

import re
from collections import defaultdict
from collections.abc import Collection

from sqlalchemy import select

from ...formats.text import digest
from ...memory.store.store import Store
from ..tables import document_files

SEARCH_TOOL = "search_documents"
_CITATION = re.compile(r"^\[(.+?)(?:, page \d+)?\](?: |$)", re.M)


def names_cited(result: str) -> list[str]:
    return _CITATION.findall(result)


def document_versions(store: Store, names: Collection[str]) -> dict[str, str]:
    """A digest of the text of each that is indexed. Files of one name in several folders count as one."""
    if not names:
        return {}
    files, contents = document_files.c, defaultdict[str, set[str]](set)
    query = select(files.name, files.content).where(files.namespace == store.namespace, files.name.in_(list(names)))
    with store.database.read() as connection:
        for name, content in connection.execute(query):
            contents[name].add(content)
    return {name: digest(*sorted(found)) for name, found in contents.items()}
