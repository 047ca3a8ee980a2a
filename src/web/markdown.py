"""Markdown as a tree of plain elements. The page makes nodes of it, so no text can act as markup."""

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from pydantic import JsonValue

_LONGEST = 100_000  # characters; beyond that it stays as it is written
_SCHEMES = ("http://", "https://", "mailto:")
# An image is only a link, since loading it would send its address to whoever wrote it.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("image")


def elements(markdown: str) -> list[JsonValue]:
    """Each is a text, or a tag with its attributes and children."""
    if len(markdown) > _LONGEST:
        return [["pre", {}, [markdown]]]
    return _children(SyntaxTreeNode(_PARSER.parse(markdown)))


def _children(node: SyntaxTreeNode) -> list[JsonValue]:
    return [element for child in node.children for element in _elements(child)]


def _elements(node: SyntaxTreeNode) -> list[JsonValue]:
    match node.type:
        case "text":
            return [node.content]
        case "code_inline":
            return [["code", {}, [node.content]]]
        case "fence" | "code_block":
            return [["pre", {}, [node.content]]]
        case "link" if (address := str(node.attrs["href"])).lower().startswith(_SCHEMES):
            return [
                ["a", {"href": address, "title": address, "target": "_blank", "rel": "noreferrer"}, _children(node)]
            ]
        case "inline" | "link":
            return _children(node)
        case "heading":
            return [["h4", {}, _children(node)]]
        case "ordered_list":
            return [["ol", {"start": node.attrs.get("start", 1)}, _children(node)]]
    return _children(node) if node.hidden else [[node.tag, {}, _children(node)]]
