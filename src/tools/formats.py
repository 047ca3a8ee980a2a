"""The text inside web pages, PDF files and Word files."""

import io
import logging
import re
import zipfile
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from ..errors import InputError
from .community import quiet_import

if TYPE_CHECKING:
    from bs4 import Tag

MAX_FILE_BYTES = 200_000_000

_UNSEEN = ["script", "style", "noscript", "template", "svg", "iframe", "title", "nav"]
_BLOCK_NAMES = """address article aside blockquote br dd div dt figcaption footer h1 h2 h3 h4 h5 h6 header hr li p pre
section table tr"""
_BLOCKS = frozenset(_BLOCK_NAMES.split())


def html_text(markup: str, base_url: str | None = None) -> tuple[str, str]:
    """A page's title and visible text. Given the page's own address, links are followed by theirs."""
    from bs4 import BeautifulSoup

    page = BeautifulSoup(io.StringIO(markup), "html.parser")
    title = " ".join(page.title.get_text().split()) if page.title else ""
    return title, re.sub(r"\n{3,}", "\n\n", _visible_text(page, base_url)).strip()


def _visible_text(page: "Tag", base_url: str | None) -> str:
    from bs4.element import NavigableString, Tag

    pieces: list[str] = []
    pending: list[object] = [page]  # a stack, because pages nest deeper than Python recurses
    while pending:
        node = pending.pop()
        if type(node) is str:
            pieces.append(node)
        elif type(node) is NavigableString:
            text = re.sub(r"\s+", " ", node)
            pieces.append(text.lstrip() if not pieces or pieces[-1].endswith(("\n", " ")) else text)
        elif isinstance(node, Tag) and node.name == "pre":
            pieces.append(f"\n{node.get_text()}\n")
        elif isinstance(node, Tag) and node.name not in _UNSEEN and not node.has_attr("hidden"):
            pending += [_closing(node, base_url), *reversed(node.contents), "\n" if node.name in _BLOCKS else ""]
        if pieces and not pieces[-1]:
            pieces.pop()
    return "\n".join(line.rstrip().removesuffix(" |") for line in "".join(pieces).split("\n"))


def _closing(tag: "Tag", base_url: str | None) -> str:
    target = str(tag.get("href", "")).strip()
    if tag.name == "a" and base_url and target and not target.startswith(("#", "javascript:")):
        try:
            return f" <{urljoin(base_url, target)}>"
        except ValueError:
            return ""
    if tag.name in ("td", "th"):
        return " | "
    return "\n" if tag.name in _BLOCKS - {"br", "li", "tr"} else ""


def pdf_pages(data: bytes, name: str) -> list[str]:
    with quiet_import():
        from langchain_community.document_loaders.parsers.pdf import PyPDFParser
        from langchain_core.documents.base import Blob

    logging.getLogger("pypdf").setLevel(logging.ERROR)  # it reports each flaw that it repairs
    try:
        return [page.page_content for page in PyPDFParser().lazy_parse(Blob.from_data(data))]
    except Exception as error:
        raise InputError(f"{name} cannot be read as a PDF file: {error}") from error


def docx_text(data: bytes, name: str) -> str:
    import docx2txt

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(part.file_size for part in archive.infolist() if part.filename.endswith(".xml")) > MAX_FILE_BYTES:
                raise ValueError(f"it unpacks to more than {MAX_FILE_BYTES:,} bytes")
        return str(docx2txt.process(io.BytesIO(data)))
    except Exception as error:
        raise InputError(f"{name} cannot be read as a Word file: {error}") from error
