"""The text inside web pages, PDF files, Word files and workbooks. A table becomes Markdown, with one row a line."""

import io
import logging
import re
import zipfile
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import PurePath
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from ..errors import InputError, needs_extra
from ..system.decoding import decode
from .workbooks import check_unpacked_size, sheets

if TYPE_CHECKING:
    from bs4 import BeautifulSoup, Tag

MAX_FILE_BYTES = 200_000_000

_UNSEEN = ("script", "style", "noscript", "template", "svg", "iframe", "title", "nav")
_MOST_SPANNED = 1000
_REPEATED_CHARS = 200


def file_text(data: bytes, name: str) -> str:
    return CONVERTED.get(PurePath(name).suffix.lower(), decode)(data, name)


def html_text(markup: str, base_url: str | None = None) -> tuple[str, str]:
    """A page's title, and what it shows as Markdown. Links are kept if the page's own address is given."""
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    page = BeautifulSoup(io.StringIO(markup), "lxml")
    title = " ".join(page.title.get_text().split()) if page.title else ""
    for tag in page.find_all():
        _prepare(tag, base_url)
    for table in page.find_all("table"):
        _repeat_spanning_cells(page, table)
    converter = MarkdownConverter(
        heading_style="atx",
        bullets="-",
        table_infer_header=True,
        escape_asterisks=False,
        escape_underscores=False,
        strip=["b", "strong", "i", "em", "img", *([] if base_url else ["a"])],
    )
    try:
        text = converter.convert_soup(page)
    except RecursionError:  # tags that are never closed can nest deeper than the converter recurses
        text = page.get_text("\n", strip=True)
    return title, text.strip()


def _prepare(tag: "Tag", base_url: str | None) -> None:
    if tag.decomposed:
        return
    if tag.name in _UNSEEN or tag.has_attr("hidden"):
        tag.clear(decompose=True)
    elif tag.name == "a" and base_url:
        target = str(tag.attrs.pop("href", "")).strip()
        with suppress(ValueError):
            if target and not target.startswith(("#", "javascript:")):
                tag["href"] = urljoin(base_url, target)
    elif tag.name == "ol":
        # The converter counts each item's siblings to number it, which takes minutes for a long list.
        first = int(start) if re.fullmatch(r"[0-9]{1,9}", start := str(tag.get("start"))) else 1
        for number, item in enumerate(tag.find_all("li", recursive=False), first):
            item.name = "div"
            (item.p if item.p and item.p is item.contents[0] else item).insert(0, f"{number}. ")


def _repeat_spanning_cells(page: "BeautifulSoup", table: "Tag") -> None:
    """Markdown has no `rowspan`, so the cells below such a one would slide to the left."""
    for group in [table, *table.find_all(("thead", "tbody", "tfoot"), recursive=False)]:
        above: dict[int, tuple[Tag, int]] = {}  # by column: a cell, and the last row that it reaches
        for number, row in enumerate(group.find_all("tr", recursive=False)):
            own, column = deque(row.find_all(("td", "th"), recursive=False)), 0
            above = {place: span for place, span in above.items() if span[1] >= number}
            last = max(above, default=-1)
            while own or column <= last:
                if own and column not in above:
                    cell = own.popleft()
                    if (rows := _span(cell, "rowspan")) != 1:
                        above[column] = cell, number + (rows or _MOST_SPANNED) - 1  # 0 means all the rest
                else:
                    source = above[column][0] if column in above else page.new_tag("td")
                    cell = page.new_tag("td", colspan=str(_span(source, "colspan") or 1))
                    cell.string = source.get_text(" ", strip=True)[:_REPEATED_CHARS]
                    row.insert(row.index(own[0]) if own else len(row), cell)
                column += _span(cell, "colspan") or 1


def _span(cell: "Tag", direction: str) -> int:
    given = str(cell.get(direction, "")).strip()
    return min(int(given), _MOST_SPANNED) if re.fullmatch(r"[0-9]{1,9}", given) else 1


def table_text(rows: Iterable[Sequence[str]]) -> str:
    escaped = ([" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in rows if any(row))
    lines = [f"| {' | '.join(row)} |" for row in escaped]
    return "\n".join([*lines[:1], "| --- |", *lines[1:]]) if lines else ""


def pdf_pages(data: bytes, name: str) -> list[str]:
    with needs_extra("documents"):
        from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.ERROR)  # it reports each flaw that it repairs
    try:
        pages = [page.extract_text().strip() for page in PdfReader(io.BytesIO(data)).pages]
    except Exception as error:
        raise InputError(f"{name} cannot be read as a PDF file: {error}") from error
    if not any(pages):
        raise InputError(f"{name} holds no text. If it is a scan, run it through OCR first.")
    return pages


def _pdf_text(data: bytes, name: str) -> str:
    return "\n\n".join(pdf_pages(data, name))


def _word_text(data: bytes, name: str) -> str:
    from bs4 import BeautifulSoup

    with needs_extra("documents"):
        import mammoth

    try:
        check_unpacked_size(data)
        body = mammoth.convert_to_html(io.BytesIO(data), convert_image=lambda image: []).value
        with zipfile.ZipFile(io.BytesIO(data)) as archive:  # Mammoth leaves out the pages' headers and footers
            parts = [archive.read(part) for part in archive.namelist() if re.match(r"word/(head|foot)er", part)]
    except Exception as error:
        raise InputError(f"{name} cannot be read as a Word file: {error}") from error
    lines = (line for part in parts for line in BeautifulSoup(part, "xml").find_all("w:p"))
    margins = dict.fromkeys("".join(run.get_text() for run in line.find_all("w:t")) for line in lines)
    return "\n\n".join(filter(None, [*margins, html_text(body)[1]]))


def _workbook_text(data: bytes, name: str) -> str:
    tables = {title: table_text(cells for _, cells in rows) for title, rows in sheets(data, name).items()}
    return "\n\n".join(f"# {title}\n\n{table}" for title, table in tables.items() if table)


CONVERTED: dict[str, Callable[[bytes, str], str]] = {".pdf": _pdf_text, ".docx": _word_text, ".xlsx": _workbook_text}
