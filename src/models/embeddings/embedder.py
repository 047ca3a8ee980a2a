"""What every embedder offers, and the steps they share."""

from collections.abc import Callable, Sequence
from itertools import accumulate, combinations, pairwise
from typing import TYPE_CHECKING, Annotated, Protocol, TypeAlias

from ...errors import ProviderError
from ...formats.text import storable

if TYPE_CHECKING:  # NumPy loads with the first vector
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

Vector: TypeAlias = Annotated["NDArray[np.float32]", "of unit length"]
Vectors: TypeAlias = Annotated["NDArray[np.float32]", "one row for each chunk or text"]

CHUNK_CHARACTERS = 2000  # for models whose tokenizer we do not have; under 8,192 tokens in any script
_UNRELATED = ("The invoice is due on Friday.", "Whales sing at night.", "How do I sort a list?")
_USUAL_CHANCE, _GREATEST_CHANCE = 0.1, 0.85


class Embedder(Protocol):
    @property
    def name(self) -> str:
        """Stored with the vectors, so that a change of model is noticed."""

    def embed_query(self, text: str) -> Vector: ...

    def embed_texts(self, texts: Sequence[str]) -> list[Vectors]:
        """For each text, one vector for each of its chunks."""


def chance_cosine(embedder: Embedder) -> float:
    """How much nearer than usual it puts texts that have nothing in common. Some models give those 0.7."""
    cosines = [float(a @ b) for a, b in combinations(map(embedder.embed_query, _UNRELATED), 2)]
    return min(max(0, (min(cosines) - _USUAL_CHANCE) / (1 - _USUAL_CHANCE)), _GREATEST_CHANCE)


def unit_rows(rows: "ArrayLike", count: int, source: str) -> Vectors:
    """`rows` at unit length, once they are known to be `count` vectors of one size."""
    import numpy as np

    try:
        matrix = np.asarray(rows, dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise ProviderError(f"The embedder {source} returned something other than vectors of one size.") from error
    if matrix.ndim != 2 or len(matrix) != count or not matrix.size or not np.isfinite(matrix).all():
        raise ProviderError(f"The embedder {source} did not return one finite vector for each of {count} texts.")
    unit: Vectors = matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), np.float32(1e-12))
    return unit


def windows(length: int, size: int) -> list[slice]:
    """The fewest equal, overlapping windows of at most `size` that cover `length` items."""
    if length <= size:
        return [slice(0, length)]
    overlap = size // 8
    count = -(-(length - overlap) // (size - overlap))
    step = -(-(length - overlap) // count)
    return [slice(index * step, (index + 1) * step + overlap) for index in range(count)]


def in_chunks(texts: Sequence[str], embed: Callable[[list[str]], "ArrayLike"], source: str) -> list[Vectors]:
    """For a model whose tokenizer we do not have. `embed` gives one row for each chunk."""
    if not texts:
        return []
    split = [[text[window] for window in windows(len(text), CHUNK_CHARACTERS)] for text in map(storable, texts)]
    chunks = [chunk for pieces in split for chunk in pieces]
    return regroup(unit_rows(embed(chunks), len(chunks), source), [len(pieces) for pieces in split])


def regroup(vectors: Vectors, counts: Sequence[int]) -> list[Vectors]:
    """Deal the rows out again to the texts that the chunks came from."""
    return [vectors[start:end] for start, end in pairwise(accumulate(counts, initial=0))]
