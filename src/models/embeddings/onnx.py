"""Sentence embedders in ONNX form, run in this process."""

import json
import logging
import os
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import zip_longest
from pathlib import Path
from threading import Lock

from cachetools import FIFOCache

from ...errors import InputError, ProviderError
from ...formats.text import storable
from ...system.background import in_thread
from ...system.forking import never_free_in_a_child
from .embedder import Vector, Vectors, regroup, unit_rows, windows

logger = logging.getLogger(__name__)

MODEL_FILES = ("onnx/model.onnx", "model.onnx")
CHUNK_TOKENS = 254
BATCH_TOKENS = 512  # larger batches fall out of the processor's cache, and are slower
QUERY_CHARACTERS = 4000
_QUERIES_KEPT = 256
# What models were trained to find before a query and before a text, by their names.
PREFIXES = {
    r"\be5[-_](small|base|large)(?!.*instruct)": ("query: ", "passage: "),
    r"nomic-embed-text": ("search_query: ", "search_document: "),
    r"bge-(small|base|large)-en": ("Represent this sentence for searching relevant passages: ", ""),
}


class OnnxEmbedder:
    """`source` is a folder or a Hugging Face repository that holds `tokenizer.json` and the model."""

    def __init__(self, source: str, *, prefixed: bool = True) -> None:
        folder = Path(source).expanduser()
        self._source: Path | str = folder.absolute() if folder.is_dir() else source
        self.plain_name = f"local:{folder.resolve().name if folder.is_dir() else source}"
        known = (pair for model, pair in PREFIXES.items() if prefixed and re.search(model, self.plain_name, re.I))
        self._query_prefix, self._text_prefix = next(known, ("", ""))
        self.name = f"{self.plain_name} with prefixes" if self._text_prefix else self.plain_name
        self._lock = Lock()
        # A goal is searched for, and then stored.
        self._queries: FIFOCache[tuple[int, ...], Vector] = FIFOCache(_QUERIES_KEPT)
        self._loaded: _Model | None = None

    @property
    def is_loaded(self) -> bool:
        return self._loaded is not None

    def without_prefixes(self) -> "OnnxEmbedder":
        return OnnxEmbedder(str(self._source), prefixed=False)

    def embed_query(self, text: str) -> Vector:
        model = self._model()
        [ids] = model.tokenize([self._query_prefix + text[:QUERY_CHARACTERS]])
        vector: Vector = model.run([ids[:CHUNK_TOKENS]])[0]
        with self._lock:
            self._queries[tuple(ids[:CHUNK_TOKENS])] = vector
        return vector

    def embed_texts(self, texts: Sequence[str]) -> list[Vectors]:
        import numpy as np

        if not texts:
            return []
        model = self._model()
        prefix, *tokenized = model.tokenize([self._text_prefix.strip(), *texts])
        room = CHUNK_TOKENS - len(prefix)
        split = [[prefix + ids[window] for window in windows(len(ids), room)] for ids in tokenized]
        chunks = [tuple(chunk) for pieces in split for chunk in pieces]
        with self._lock:
            vectors = {chunk: self._queries.get(chunk) for chunk in chunks}
        batches = _batches(sorted((c for c in vectors if vectors[c] is None), key=len, reverse=True))
        for first, second in zip_longest(batches, batches):  # two at a time, since one leaves a core free
            beside = in_thread(partial(model.run, second)) if second else None
            vectors.update(zip(first, model.run(first), strict=True))
            vectors.update(zip(second, beside.result(), strict=True) if beside else ())
        return regroup(np.array([vectors[chunk] for chunk in chunks]), [len(pieces) for pieces in split])

    def _model(self) -> "_Model":
        with self._lock:
            if self._loaded is None:
                self._loaded = _Model(_find_model(self._source), self.name)
            return self._loaded


def _batches(longest_first: list[tuple[int, ...]]) -> Iterator[list[tuple[int, ...]]]:
    start = 0
    while start < len(longest_first):
        end = start + BATCH_TOKENS // (len(longest_first[start]) + 2)
        yield longest_first[start:end]
        start = end


class _Model:
    def __init__(self, path: Path, name: str) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read on import, when its uploader would start
        import onnxruntime
        from tokenizers import Tokenizer

        from ...system.cores import usable_cores

        never_free_in_a_child(self)
        self._name = name
        folder = path.parent.parent if path.parent.name == "onnx" else path.parent
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = max(usable_cores() - 1, 1)  # one is left for the keywords, or for other goals
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # it doubles a busy machine's cost
        options.log_severity_level = 3
        onnxruntime.disable_telemetry_events()
        try:
            self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
            self._session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
            self._first_token_only = _pools_first_token(folder)
        except Exception as error:  # both libraries raise plain Exception
            raise InputError(f"Cannot load the embedder in {folder}: {error}") from error
        self._inputs = [given.name for given in self._session.get_inputs()]
        marks = self._tokenizer.encode("", padding=None, truncation=None).ids
        self._opening, self._closing = marks[:-1], marks[-1:]

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        encodings = self._tokenizer.encode_batch(
            [storable(text) for text in texts], add_special_tokens=False, padding=None, truncation=None
        )
        return [encoding.ids for encoding in encodings]

    def run(self, chunks: Sequence[Sequence[int]]) -> Vectors:
        import numpy as np

        rows = [[*self._opening, *chunk, *self._closing] for chunk in chunks]
        ids = np.zeros((len(rows), max(map(len, rows))), dtype=np.int64)
        mask = np.zeros_like(ids)
        for index, row in enumerate(rows):
            ids[index, : len(row)] = row
            mask[index, : len(row)] = 1
        known = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        if unknown := [name for name in self._inputs if name not in known]:
            raise InputError(f"{self._name} is not a sentence embedder: it needs the input {unknown[0]!r}.")
        states = self._session.run(None, {name: known[name] for name in self._inputs})[0]
        if states.ndim == 3:
            states = states[:, 0] if self._first_token_only else (mask[:, None].astype(np.float32) @ states)[:, 0]
        return unit_rows(states, len(rows), self._name)


def _pools_first_token(folder: Path) -> bool:
    config = folder / "1_Pooling" / "config.json"
    return config.is_file() and bool(json.loads(config.read_bytes()).get("pooling_mode_cls_token"))


def _find_model(source: Path | str) -> Path:
    folder = source if isinstance(source, Path) else _cached(source) or _download(source)
    path = _model_in(folder)
    if path is None:
        raise InputError(f"{source} is not an ONNX embedder: it needs tokenizer.json and {' or '.join(MODEL_FILES)}.")
    return path


def _model_in(folder: Path) -> Path | None:
    present = (folder / name for name in MODEL_FILES if (folder / name).is_file())
    return next(present, None) if (folder / "tokenizer.json").is_file() else None


def _cached(repository: str) -> Path | None:
    """The model's folder in Hugging Face's cache, found without touching the network."""
    from huggingface_hub import try_to_load_from_cache

    try:
        tokenizer = try_to_load_from_cache(repository, "tokenizer.json")
    except ValueError as error:
        raise InputError(f"{repository!r} is neither a folder nor a Hugging Face repository (OWNER/REPO).") from error
    return Path(tokenizer).parent if isinstance(tokenizer, str) and _model_in(Path(tokenizer).parent) else None


def _download(repository: str) -> Path:
    from huggingface_hub import snapshot_download

    logger.info("Downloading the embedder %s from Hugging Face. This happens once.", repository)
    wanted = ["tokenizer.json", "1_Pooling/config.json", *MODEL_FILES, *(f"{name}_data" for name in MODEL_FILES)]
    try:
        return Path(snapshot_download(repository, allow_patterns=wanted))
    except Exception as error:  # the client raises its own errors, its HTTP library's and the file system's
        raise ProviderError(
            f"Cannot download the embedder {repository}: {error}\n"
            "Name a folder with AGENT_EMBEDDINGS=local:FOLDER, or use keywords alone with AGENT_EMBEDDINGS=none."
        ) from error
