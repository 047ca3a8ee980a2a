"""Fetching a spec, directly or through a plugin manifest, and reading it however it was written."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

import httpx
import yaml

from ...errors import InputError
from ...formats.text import is_url
from ...system.decoding import decode, read_bytes

MAX_SPEC_BYTES = 30_000_000
_SECONDS = 30


@dataclass(frozen=True)
class Spec:
    document: dict[str, Any]
    place: str
    """Where it was read from."""
    manifest: dict[str, Any]

    @property
    def title(self) -> str:
        info = self.document.get("info")
        title = self.manifest.get("name_for_model") or (info.get("title") if isinstance(info, dict) else None)
        return str(title or Path(urlsplit(self.place).path).stem or "api")

    def base_url(self, *levels: dict[str, Any]) -> str | None:
        """The first server of the operation, of its path, or of the whole spec."""
        document = self.document
        for level in (*levels, document):
            servers = level.get("servers")
            server = next(iter(servers), None) if isinstance(servers, list) else servers
            if url := server.get("url") if isinstance(server, dict) else server:
                variables = server.get("variables") if isinstance(server, dict) else None
                for name, variable in variables.items() if isinstance(variables, dict) else ():
                    default = variable.get("default") if isinstance(variable, dict) else variable
                    url = str(url).replace(f"{{{name}}}", str(default))
                return self._absolute(str(url).strip())
        host = f"{(document.get('schemes') or ['https'])[0]}://{document['host']}" if document.get("host") else ""
        return self._absolute(f"{host}{document.get('basePath') or '/'}")

    def _absolute(self, url: str) -> str | None:
        if re.match(r"[\w-]+(\.[\w-]+)+(:\d+)?(/|$)", url):
            return f"https://{url}"
        return url if is_url(url) else urljoin(self.place, url) if is_url(self.place) else None


class _Loader(yaml.SafeLoader):
    """Reads dates, `=` and words such as `no` as the texts that their authors meant."""


_KEPT = ("null", "int", "float", "merge")
_Loader.yaml_implicit_resolvers = {
    start: [entry for entry in resolvers if entry[0].rpartition(":")[2] in _KEPT]
    for start, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}
_Loader.add_implicit_resolver("tag:yaml.org,2002:bool", re.compile(r"^(?:[Tt]rue|[Ff]alse|TRUE|FALSE)$"), list("tTfF"))
_Loader.add_multi_constructor("", lambda loader, tag, node: None)


def load_spec(place: str) -> Spec:
    document, manifest = _read(place), {}
    if isinstance(api := document.get("api"), dict) and api.get("url"):
        manifest, target = document, str(api["url"])
        # A manifest from the web may point only to the web, never to the user's files.
        place = (
            urljoin(place, target) if is_url(place) or is_url(target) else str(Path(place).parent / target.lstrip("/"))
        )
        if "://" in place and not is_url(place):
            raise InputError(f"The manifest points to {place}, which is not an http address.")
        document = _read(place)
    if not isinstance(document.get("paths"), dict):
        raise InputError(f"{place} is not an OpenAPI spec: it has no `paths`.")
    return Spec(document, place, manifest)


def _read(place: str) -> dict[str, Any]:
    text = decode(_download(place) if is_url(place) else _from_disk(Path(place)), place)
    try:
        document = _parse(text)
    except RecursionError:
        raise InputError(f"{place} is nested too deeply: hundreds of levels.") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{place} is neither JSON nor YAML: {' '.join(str(error).split())[:300]}") from None
    if not isinstance(document, dict):
        raise InputError(f"{place} is not an OpenAPI spec or a plugin manifest.")
    return document


def _parse(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except ValueError:
        clean = yaml.reader.Reader.NON_PRINTABLE.sub(" ", text).expandtabs(2)
        return next((part for part in yaml.load_all(clean, _Loader) if part), None)


def _from_disk(path: Path) -> bytes:
    if path.is_file() and path.stat().st_size > MAX_SPEC_BYTES:
        raise _too_large(path)
    return read_bytes(path)


def _download(url: str) -> bytes:
    body = bytearray()
    try:
        with httpx.stream("GET", url, timeout=_SECONDS, follow_redirects=True) as response:
            for chunk in response.raise_for_status().iter_bytes():
                body += chunk
                if len(body) > MAX_SPEC_BYTES:
                    raise _too_large(url)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise InputError(f"Cannot fetch {url}: {str(error).partition(chr(10))[0]}") from error
    return bytes(body)


def _too_large(place: object) -> InputError:
    return InputError(f"{place} is over the limit of {MAX_SPEC_BYTES:,} bytes for a spec.")
