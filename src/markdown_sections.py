"""Markdown, cut at its headings and code blocks."""

from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Section:
    headings: list[str]
    """Those above it, from the top down."""
    text: str
    is_code: bool


def sections(markdown: str) -> Iterator[Section]:
    # The plain header splitter would delete indentation, tabs and no-break spaces.
    from langchain_text_splitters import ExperimentalMarkdownSyntaxTextSplitter

    # The splitter drops a code block that is never closed: this fence closes it, or else is dropped itself.
    for chunk in ExperimentalMarkdownSyntaxTextSplitter(strip_headers=False).split_text(f"{markdown}\n```"):
        headings = [_title(text) for level, text in chunk.metadata.items() if level != "Code"]
        first, _, rest = chunk.page_content.partition("\n")
        starts_with_heading = bool(headings) and first.startswith("#") and first.lstrip("#").startswith(" ")
        text = rest if starts_with_heading else chunk.page_content
        yield Section(list(filter(None, headings)), text.strip(), "Code" in chunk.metadata)


def _title(heading: str) -> str:
    """Without the marks that may close it. The one in `C#` is no such mark."""
    bare = heading.strip().rstrip("#")
    return bare.strip() if bare.endswith(" ") else heading.strip()
