"""A webhook's request: whether its sender knows the secret, what it is called, and its body as an input."""

import io
import mimetypes
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from secrets import compare_digest

from pydantic import JsonValue

from ...errors import InputError
from ...formats.inputs import parse_input, read_piped_input
from ...settings import Settings
from ...settings.secrets import keep_secret

MAX_BODY_BYTES = 1_000_000


def secret_in(variable: str, settings: Settings) -> str:
    # The value is not quoted, since it may be the secret itself.
    if not re.fullmatch(r"[A-Za-z_]\w*", variable) or not (secret := os.environ.get(variable, "").strip()):
        name = variable if re.fullmatch(r"[A-Z][A-Z_]*\d*", variable) else "the one that it names"
        raise InputError(f"`webhook` takes the name of a variable that holds its secret, and {name} is not set.")
    if settings.api_token and settings.api_token.get_secret_value() == secret:
        raise InputError("its secret is the token of the web app, which opens everything. Give it its own.")
    keep_secret(secret)
    return secret


@dataclass(frozen=True)
class Message:
    headers: Mapping[str, str]
    """Their names are in lower case."""
    body: bytes

    @property
    def key(self) -> str | None:
        """A signature covers the first, so a request that is replayed cannot pass for a new one."""
        return self.headers.get("webhook-id") or self.headers.get("idempotency-key") or None

    def is_from_holder_of(self, secret: str) -> bool:
        from standardwebhooks import Webhook, WebhookVerificationError
        from standardwebhooks.webhooks import EmptyWebhookSecretError

        scheme, _, token = self.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and compare_digest(token.strip().encode("latin-1"), secret.encode()):
            return True
        # The standard's secrets are base64. Senders use any other as it is.
        for key in (secret, secret.encode()):
            with suppress(WebhookVerificationError, EmptyWebhookSecretError, ValueError):
                Webhook(key).verify(self.body, dict(self.headers), json_parse=False)
                return True
        return False

    def input(self) -> JsonValue:
        """As a file of its media type would be read. Without one, a JSON object or list is data."""
        media_type = self.headers.get("content-type", "").partition(";")[0].strip().lower()
        suffix = ".json" if media_type.endswith("+json") else mimetypes.guess_extension(media_type)
        if suffix in (None, ".bin"):
            return read_piped_input(io.BytesIO(self.body), "body")
        return parse_input(self.body, f"body{suffix}")
