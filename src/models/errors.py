"""How a request to a chat model can fail."""

from typing import Any

from ..errors import PengenuityError, ProviderError


class AccountError(ProviderError):
    """The key is wrong, or the account has no quota left. Waiting does not help."""


class DeadlineError(ProviderError):
    """The caller's `timeout` ran out before the model replied."""


class StoppedError(PengenuityError):
    """The caller's `should_stop` said so, and the request was dropped."""


class ReplyError(PengenuityError):
    """The model's reply was withheld, or still unusable after it had been asked to repair it."""


class ContextError(PengenuityError):
    """The prompt does not fit the model's context, even with its long messages cut."""


class NoReplyError(Exception):
    """The server reported success, but its body holds no message, or an error."""

    def __init__(self, body: Any) -> None:
        self.body = body.get("error") if isinstance(body, dict) else None
        is_text = isinstance(body, str)
        super().__init__(
            f"its reply is not JSON, but begins {body[:40]!r}" if is_text else "the provider returned no reply"
        )
