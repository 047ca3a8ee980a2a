"""Finding a local model's GGUF file, and fetching it on first use."""

import logging
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...errors import InputError, PengenuityError, ProviderError, StorageError

logger = logging.getLogger(__name__)

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
DOWNLOAD_GB = 3.4
CONVERTED_GB = 1.8
_CHECKPOINT_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
_HUB_FILE = re.compile(r"(\w[\w.-]*/\w[\w.-]*)/(.+\.gguf)", re.I)


def find_weights(name: str) -> Path | None:
    """The file of the model `local:name`, or None if it has yet to be downloaded. Nothing is contacted."""
    if not name:
        return path if (path := _converted_path()).is_file() else None
    if (path := Path(name).expanduser()).is_file():
        return _checked(path)
    on_hub = _HUB_FILE.fullmatch(name)
    if not on_hub or path.parent.is_dir():
        raise InputError(
            f"There is no model file {name}. A local model is local, local:PATH.gguf or local:OWNER/REPO/FILE.gguf."
        )
    cached = _cached(on_hub[1], on_hub[2])
    return _checked(cached) if cached else None


def fetch_weights(name: str) -> Path:
    if path := find_weights(name):
        return path
    if not name:
        return _prepare_default()
    owner, repository, file = name.split("/", 2)
    logger.info("Downloading %s from %s/%s on Hugging Face. This happens once.", file, owner, repository)
    return _checked(_download(f"{owner}/{repository}", file))


def _checked(path: Path) -> Path:
    try:
        with path.open("rb") as file:
            if file.read(4) == b"GGUF":
                return path.resolve()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    raise InputError(f"{path} is not a GGUF file, which is the format that a local model needs.")


def _converted_path() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("pengenuity") / "models" / f"{DEFAULT_MODEL.split('/')[1]}-Q8_0.gguf"


def _prepare_default() -> Path:
    from .convert import convert

    target = _converted_path()
    with _only_writer(target) as partial:
        if target.is_file():
            return target
        missing = [file for file in _CHECKPOINT_FILES if not _cached(DEFAULT_MODEL, file)]
        _require_room(target.parent, CONVERTED_GB + (DOWNLOAD_GB if "model.safetensors" in missing else 0))
        if missing:
            logger.info(
                "First use of the local model: downloading %s (%s GB) from Hugging Face.", DEFAULT_MODEL, DOWNLOAD_GB
            )
        files = [_cached(DEFAULT_MODEL, file) or _download(DEFAULT_MODEL, file) for file in _CHECKPOINT_FILES]
        logger.info("Converting the local model to %s (%s GB). This happens once.", target, CONVERTED_GB)
        convert(files[0].parent, partial)
        with partial.open("r+b") as written:
            os.fsync(written.fileno())  # or a power cut could leave the final name on half a file
        return partial.replace(target)


@contextmanager
def _only_writer(target: Path) -> Iterator[Path]:
    """A temporary name for `target`, held by one process at a time. What a killed one left there is overwritten."""
    from filelock import FileLock, Timeout

    partial, lock = target.with_suffix(".partial"), FileLock(target.with_suffix(".lock"))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            logger.info("Waiting for another process, which is preparing the local model.")
            lock.acquire()
        try:
            yield partial
        finally:
            partial.unlink(missing_ok=True)
            lock.release()
    except OSError as error:
        raise StorageError(f"Cannot write the local model to {target.parent}: {error.strerror or error}.") from error


def _require_room(folder: Path, gigabytes: float) -> None:
    if (free := shutil.disk_usage(folder).free / 1e9) < gigabytes:
        raise StorageError(f"The local model needs {gigabytes:.1f} GB of disk, and {folder} has {free:.1f} GB free.")


def _cached(repository: str, file: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    try:
        found = try_to_load_from_cache(repository, file)
    except ValueError as error:
        raise InputError(f"{repository!r} is not the name of a Hugging Face repository.") from error
    return Path(found) if isinstance(found, str) else None


def _download(repository: str, file: str) -> Path:
    """The hub's client shows progress, and gives a file its name only when it is whole."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError, RepositoryNotFoundError

    try:
        return Path(hf_hub_download(repository, file))
    except Exception as error:  # the client raises its own errors, its HTTP library's and the file system's
        absent = isinstance(error, RemoteEntryNotFoundError | RepositoryNotFoundError)
        kind: type[PengenuityError] = InputError if absent else ProviderError
        reason = "there is no such file, or it needs HF_TOKEN" if absent else " ".join(str(error).split()).rstrip(".")
        raise kind(
            f"Cannot download {file} from {repository} on Hugging Face: {reason}. "
            "A model that is already on disk is named as local:PATH.gguf."
        ) from error
