"""Whatever a tool returns, as plain JSON with nothing left out."""

import dataclasses
import io
import math
import sqlite3
from collections.abc import Iterator, Mapping, MappingView, Sequence, Set, ValuesView
from decimal import Decimal
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from ..errors import InputError
from ..formats.text import storable
from ..settings.validation import MAX_DEPTH
from .media import Media

MAX_RESULT_CHARS = 5_000_000
_FLOAT_BITS = 1023  # readers of JSON fail on a larger number, so it is given as its digits
_MOST_DIGITS = 100_000  # the time to write them out grows with their square


class Flattener:
    """Counts as it goes, so that an endless generator or a cycle is refused quickly."""

    def __init__(self) -> None:
        self.media = Media()
        self._chars = 0

    def plain(self, value: Any, depth: int = 0) -> Any:
        if depth > MAX_DEPTH:
            raise InputError(f"it is nested more than {MAX_DEPTH} deep")
        if type(value) is not str or value.startswith("data:"):  # most of a result is texts that need nothing
            value = self.media.named(_unwrapped(value))
        self._chars += len(value) + 2 if isinstance(value, str) else 4
        if self._chars > MAX_RESULT_CHARS:
            raise InputError(f"it is over the limit of {MAX_RESULT_CHARS:,} characters")
        if type(value) is str:
            return storable(value)
        if value is None or type(value) in (bool, int, float):
            return value
        if isinstance(value, Mapping):
            return {str(self.plain(key, depth + 1)): self.plain(item, depth + 1) for key, item in value.items()}
        if isinstance(value, Sequence | Set | ValuesView | Iterator) and not isinstance(value, str):
            return [self.plain(item, depth + 1) for item in value]
        return self.plain(to_jsonable_python(value, fallback=str), depth + 1)


def _unwrapped(value: Any) -> Any:
    """The data inside the wrappers that tools commonly return."""
    match value:
        case int() if value.bit_length() > _FLOAT_BITS:
            if value.bit_length() * math.log10(2) > _MOST_DIGITS:
                raise InputError(f"it holds a number of more than {_MOST_DIGITS:,} digits")
            return str(Decimal(value))
        case float():
            return float(value) if math.isfinite(value) else str(float(value))
        case str() | int() | list() | dict() | None:
            return value
        case bytearray() | memoryview():
            return bytes(value)
        case io.BytesIO() | io.StringIO():
            return value.getvalue()
        case sqlite3.Row():
            return dict(value)
        case Set() if not isinstance(value, MappingView):
            return sorted(value, key=str)
    return _from_library(value)


def _from_library(value: Any) -> Any:
    """Other libraries' objects are known by their classes' names, so that none has to be imported."""
    kinds = {f"{base.__module__.partition('.')[0]}.{base.__name__}" for base in type(value).__mro__}
    if "langchain_core.BaseMessage" in kinds:
        is_text = all(block["type"] in ("text", "reasoning") for block in value.content_blocks)
        return value.text if is_text else value.content_blocks
    if "langchain_core.Document" in kinds:
        return {"text": value.page_content, **value.metadata}
    if kinds & {"pandas.DataFrame", "pandas.Series"}:
        return _from_pandas(value)
    if kinds & {"pandas.NaTType", "pandas.NAType"}:
        return None
    if kinds & {"PIL.Image", "matplotlib.Figure"}:
        return _as_png(value)
    if isinstance(value, BaseModel):
        return value.model_dump()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    # Polars' tables and columns, Arrow's, and NumPy's arrays and numbers.
    method = next((name for name in ("to_dicts", "to_list", "to_pylist", "tolist") if hasattr(type(value), name)), None)
    return _unwrapped(getattr(value, method)()) if method else value


def _from_pandas(data: Any) -> Any:
    """A table as its rows. An index that only counts them is left out."""
    is_labelled = any(name is not None for name in data.index.names) or data.index.dtype.kind != "i"
    is_series = data.ndim == 1
    if is_series and (not is_labelled or (data.index.is_unique and data.index.nlevels == 1)):
        cells = data.astype(object).where(data.notna(), None).tolist()
        return dict(zip(data.index, cells, strict=True)) if is_labelled else cells
    table = data.reset_index(allow_duplicates=True) if is_labelled else data
    names: dict[str, None] = {}
    for place, column in enumerate(table.columns, 1):
        name = " ".join(map(str, column)).strip() if isinstance(column, tuple) else str(column)
        names[f"{name} ({place})" if name in names else name] = None
    rows = table.astype(object).where(table.notna().to_numpy(), None).itertuples(index=False, name=None)
    return (dict(zip(names, row, strict=True)) for row in rows)


def _as_png(picture: Any) -> bytes:
    file = io.BytesIO()
    if hasattr(picture, "savefig"):
        picture.savefig(file, format="png")
    else:
        picture.convert("RGBA").save(file, format="png")
    return file.getvalue()
