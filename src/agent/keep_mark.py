"""How the model says, at no further request, that the user has told it something to keep. The user never sees it."""

KEEP_MARK = "<keep/>"
ASK_FOR_MARK = f"If told a lasting fact or rule, or to forget, add {KEEP_MARK}"


def without_mark(text: str) -> str:
    return text.replace(KEEP_MARK, "").strip() if KEEP_MARK in text else text


def before_mark(text: str) -> str:
    """Text that is still being written, without an end that may become the mark."""
    start = text.rfind(KEEP_MARK[0])
    return text[:start] if start >= 0 and KEEP_MARK.startswith(text[start:]) else text
