"""What the adapters share: memories as LangChain documents."""

from langchain_core.documents import Document

from ..memory.records import Record


def as_document(record: Record) -> Document:
    return Document(id=record.id, page_content=record.text, metadata=record.metadata)
