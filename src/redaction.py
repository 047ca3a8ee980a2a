"""Keeping keys and passwords out of all that is stored or shown."""

import os
import re
from functools import lru_cache
from typing import Any

_SECRET_NAME = re.compile(r"(API_?KEY|_KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"(://[^\s/:@]{0,200}:)[^\s/@]{1,200}@")
_SHORTEST_SECRET = 8  # below this, a value such as "none" would blank ordinary words
_secrets: set[str] = set()


def keep_secret(value: str) -> None:
    """Have `redact` hide a secret that did not come from the environment."""
    _secrets.add(value)


def redact(text: str) -> str:
    """`text` without the keys and passwords that this process knows."""
    return str(redact_all(text))


def redact_all(value: Any) -> Any:
    """The same, for every text inside plain data."""
    known = _secrets.union(map(os.environ.get, _secret_names(tuple(os.environ))))
    secrets = sorted((secret for secret in known if secret and len(secret) >= _SHORTEST_SECRET), key=len, reverse=True)

    def clean(part: Any) -> Any:
        if isinstance(part, dict):
            return {clean(key): clean(item) for key, item in part.items()}
        if isinstance(part, list):
            return list(map(clean, part))
        if not isinstance(part, str):
            return part
        for secret in secrets:
            part = part.replace(secret, "[secret]")
        return _URL_PASSWORD.sub(r"\1[secret]@", part) if "://" in part else part

    return clean(value)


@lru_cache(maxsize=1)
def _secret_names(variables: tuple[str, ...]) -> list[str]:
    return [name for name in variables if _SECRET_NAME.search(name)]
