"""How tools fail, and their errors in words."""

from ..errors import PengenuityError


class ToolError(PengenuityError):
    """The other side refused a call, or could not be reached."""


class CutOffError(ToolError):
    """The other side went away in the middle of a call, which may or may not have taken effect."""


def describe(error: BaseException) -> str:
    """An error of other people's code, in one line."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, SystemExit):
        return f"it tried to exit ({error.code})"
    if isinstance(error, PengenuityError) or type(error).__name__ == "ToolException":
        return str(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")
