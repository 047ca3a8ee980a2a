"""Markdown, cut at its headings.

LangChain has two splitters for this. One deletes indentation, tabs and no-break spaces; the other loses a code block
that is never closed, and its time grows with the square of a section's length.
"""

from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Section:
    headings: list[str]
    """Those above it, from the top down."""
    blocks: list[str]
    """Its paragraphs and fenced code, as they are written."""


def sections(markdown: str) -> Iterator[Section]:
    from markdown_it import MarkdownIt

    tokens = MarkdownIt("zero").enable(["heading", "fence"]).disable("inline").parse(markdown)
    lines = markdown.split("\n")
    headings: dict[str, str] = {}
    blocks: list[str] = []
    for place, token in enumerate(tokens):
        if token.type == "heading_open":
            yield Section(list(filter(None, headings.values())), blocks)
            headings = {level: title for level, title in headings.items() if level < token.tag}
            headings[token.tag], blocks = tokens[place + 1].content, []
        elif token.type in ("paragraph_open", "fence") and token.map:
            blocks.append("\n".join(lines[token.map[0] : token.map[1]]))
    yield Section(list(filter(None, headings.values())), blocks)
