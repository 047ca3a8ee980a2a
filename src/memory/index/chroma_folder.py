"""Embedded Chroma's folder, made safe for several processes."""

import os
import shutil
import struct
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, ClassVar, TypeVar
from uuid import uuid4

from filelock import FileLock, Timeout

from ...system.forking import never_free_in_a_child
from .vector_index import IndexLostError, IndexUnavailableError

T = TypeVar("T")

_OPEN_COLLECTIONS = 64  # each holds megabytes however small it is, and only closing the client frees them
_HEADER = struct.Struct("<i16xQQ64x")  # of hnswlib's graph: its version, the count of vectors and the size of each
_READING, _DONE = b"1", b"0"
_LINKS = "link_lists.bin"


class ChromaSession:
    """A client, and the collections that it has opened."""

    def __init__(self, client: Any) -> None:
        self.client = client
        self.opened: dict[str, Any] = {}
        self.checked: set[str] = set()

    def collection(self, name: str) -> Any:
        if name not in self.opened:
            self.opened[name] = self.client.get_collection(name, embedding_function=None)
        return self.opened[name]

    def create(self, name: str, configuration: Any) -> None:
        from chromadb.errors import NotFoundError

        with suppress(NotFoundError):
            self.client.delete_collection(name)
        about = {"kind": name.partition("-")[0]}
        self.client.create_collection(name, configuration=configuration, metadata=about, embedding_function=None)
        self.opened.pop(name, None)  # its files are written at its first use


class ChromaFolder:
    """Chroma shares one client for each folder in a process, so reopening must be shared too."""

    _all: ClassVar[dict[tuple[int, Path], "ChromaFolder"]] = {}
    _started_in: ClassVar[int | None] = None  # the process in which Chroma's threads run

    def __init__(self, path: Path) -> None:
        self._path = path
        self._stamp = path / "written"
        self._reading = path / "last-read"
        self._threads = threading.Lock()
        self._processes = FileLock(path.with_suffix(".lock"))
        self._users = 0
        self._session: ChromaSession | None = None
        self._seen = ""
        never_free_in_a_child(self)

    @classmethod
    def shared(cls, path: Path) -> "ChromaFolder":
        return cls._all.setdefault((os.getpid(), path.resolve()), cls(path.resolve()))

    def acquire(self) -> None:
        with self._threads:
            self._users += 1

    def release(self) -> None:
        with self._threads:
            self._users -= 1
            if not self._users:
                self._close()

    def use(self, work: Callable[[ChromaSession], T], *, writes: bool, timeout: float) -> T:
        import chromadb  # noqa: F401  (slow, so not while the locks are held)

        ChromaFolder._started_in = ChromaFolder._started_in or os.getpid()
        if ChromaFolder._started_in != os.getpid():
            raise IndexUnavailableError("this process is a fork of one that used it, and lacks its threads")
        if not self._threads.acquire(timeout=timeout):
            raise IndexUnavailableError("it is busy")
        try:
            with self._processes.acquire(timeout, poll_interval=0.005):
                return self._guarded(work, writes)
        except Timeout:
            raise IndexUnavailableError("it is busy") from None
        except OSError as error:
            raise IndexUnavailableError(f"{self._path}: {error.strerror}") from error
        finally:
            self._threads.release()

    def _guarded(self, work: Callable[[ChromaSession], T], writes: bool) -> T:
        from chromadb.errors import NotFoundError

        try:
            session = self._fresh_session()
            opened = len(session.opened)
            result = self._write(work, session) if writes else self._read(work, session)
            if len(session.opened) > opened:
                for header in self._path.glob("*/header.bin"):
                    _trim(header)
            return result
        except NotFoundError as error:
            raise IndexLostError("a collection is missing") from error
        except (KeyboardInterrupt, SystemExit, OSError):
            raise
        except BaseException as error:  # damaged files make its Rust code panic, which is no Exception
            self._discard()
            raise IndexLostError(f"it is damaged: {error}") from error

    def _write(self, work: Callable[[ChromaSession], T], session: ChromaSession) -> T:
        self._seen = uuid4().hex
        self._stamp.write_text(self._seen)
        return work(session)

    def _read(self, work: Callable[[ChromaSession], T], session: ChromaSession) -> T:
        """Some damage crashes Chroma's native code. The mark that is then left behind spares the next process."""
        with os.fdopen(os.open(self._reading, os.O_RDWR | os.O_CREAT, 0o600), "r+b", buffering=0) as mark:
            if mark.read(1) == _READING:
                raise ValueError("the last process that read it crashed")
            _overwrite(mark, _READING)
            try:
                return work(session)
            finally:
                _overwrite(mark, _DONE)

    def _fresh_session(self) -> ChromaSession:
        """One that has seen every process's writes. A stale client misses vectors, and loses them if it writes."""
        import chromadb

        current = self._stamp.read_text(errors="replace") if self._stamp.is_file() else ""
        if self._session is None or current != self._seen or len(self._session.opened) > _OPEN_COLLECTIONS:
            if self._session is None and any(map(_is_cut_short, self._path.glob("*/header.bin"))):
                raise ValueError("a file of its graph is cut short")
            self._close()
            self._session = ChromaSession(
                chromadb.PersistentClient(self._path, chromadb.config.Settings(anonymized_telemetry=False))
            )
            self._seen = current
        return self._session

    def _discard(self) -> None:
        from chromadb.api.shared_system_client import SharedSystemClient

        self._close()
        # A client that failed to open stays registered, and would be handed out again.
        SharedSystemClient._identifier_to_system.pop(str(self._path), None)  # noqa: SLF001
        SharedSystemClient._identifier_to_refcount.pop(str(self._path), None)  # noqa: SLF001
        if self._path.is_dir():
            shutil.rmtree(self._path)
        self._path.unlink(missing_ok=True)

    def _close(self) -> None:
        session, self._session = self._session, None
        if session is not None:
            session.client.close()


def _overwrite(mark: BinaryIO, state: bytes) -> None:
    """In place, since making and deleting a file would take a tenth of a search's time."""
    mark.seek(0)
    mark.write(state)


def _is_cut_short(header: Path) -> bool:
    """Chroma would read past the end of such a file, which can crash the process."""
    try:
        return any(file.stat().st_size < used for file, used in _used_bytes(header).items())
    except (struct.error, FileNotFoundError):
        return True


def _trim(header: Path) -> None:
    """hnswlib saves a small graph's spare room uninitialised, so with any text or key that this process had freed."""
    for file, used in _used_bytes(header).items():
        if file.name != _LINKS and file.stat().st_size > used:
            os.truncate(file, used)


def _used_bytes(header: Path) -> dict[Path, int]:
    """Of each file of a graph. That of its links may use more."""
    version, count, size = _HEADER.unpack_from(header.read_bytes())
    each = {"data_level0.bin": size, "length.bin": 4, _LINKS: 4} if version == 1 else {}
    return {header.with_name(name): count * length for name, length in each.items()}
