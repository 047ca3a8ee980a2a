"""The errors that Pengenuity raises on purpose. Each message names the cause and, where there is one, the fix."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class PengenuityError(Exception):
    """Base of every error of this package."""

    exit_code = 1


class InputError(PengenuityError, ValueError):
    """Bad input or settings. Nothing was changed."""

    exit_code = 2


class NotFoundError(InputError):
    """No memory, run or tool has this name."""


class ConflictError(InputError):
    """It has changed since the caller looked, so what they decided may no longer apply."""


class StorageError(PengenuityError):
    """The data folder or database cannot be used."""

    exit_code = 2


class OutageError(StorageError):
    """The database server cannot be reached just now."""


class ProviderError(PengenuityError):
    """A model's provider is unusable for now: a wrong key, no quota, no connection."""

    exit_code = 4


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append to a message about an unknown name, or nothing when no known name is close."""
    close = get_close_matches(word, list(known), n=1)
    return f" Did you mean {close[0]!r}?" if close else ""


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Bad input inside the block is reported with its place, such as a file and a line."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


@contextmanager
def work_has_begun() -> Iterator[None]:
    """Exit code 2 says that nothing ran. From here on, an error has that of an interrupted run instead."""
    try:
        try:
            yield
        except OSError as error:
            raise StorageError(str(error)) from error
    except PengenuityError as error:
        if error.exit_code == InputError.exit_code:
            error.exit_code = ProviderError.exit_code
        raise


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports of an optional part, so that a missing one names its install command."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f'This needs the {extra!r} extra ({error}). In Pengenuity\'s source folder, run: pip install ".[{extra}]"'
        ) from error
