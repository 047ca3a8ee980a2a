"""Reading a web page as text, without letting a page's address lead into the user's own network."""

import ipaddress
import socket
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from ....errors import InputError
from ....formats.documents import html_text, pdf_pages
from ....system.decoding import decode
from ...media import is_image

if TYPE_CHECKING:
    import httpx

MAX_PAGE_BYTES = 10_000_000
_REDIRECTS = 8
_SECONDS = 30
_NAT64 = ipaddress.ip_network("64:ff9b::/96")

Address = ipaddress.IPv4Address | ipaddress.IPv6Address


def user_agent(contact: str | None) -> str:
    return f"Pengenuity/0.1 ({contact})" if contact else "Pengenuity/0.1"


def resolve(host: str) -> list[str]:
    return [str(entry[4][0]) for entry in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


class PageReader:
    def __init__(
        self,
        private_hosts: Sequence[str],
        resolver: Callable[[str], list[str]] = resolve,
        transport: "httpx.BaseTransport | None" = None,
        contact: str | None = None,
    ) -> None:
        self._allowed = [host.lower() for host in private_hosts]
        self._resolve = resolver
        self._transport = transport
        self._user_agent = user_agent(contact)

    def read_page(self, url: str) -> str | bytes:
        """Read a web page as text."""
        import httpx

        try:
            place = httpx.URL(url.strip() if "://" in url else f"https://{url.strip()}")
            for _ in range(_REDIRECTS):
                response, body = self._get(place)
                if not response.has_redirect_location:
                    return _content(response, body, str(place))
                place = place.join(response.headers["location"])
        except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as error:
            raise InputError(f"cannot read {url}: {error or type(error).__name__}") from error
        raise InputError(f"{url} redirects more than {_REDIRECTS} times")

    def _get(self, url: "httpx.URL") -> tuple["httpx.Response", bytes]:
        import httpx

        if url.scheme not in ("http", "https") or not url.host:
            raise InputError(f"only http and https addresses can be read, not {url}")
        host = url.raw_host.decode()
        # The request goes to the address that was checked, so a second look-up cannot give another.
        pinned = url.copy_with(host=str(self._checked_address(host)))
        headers = {"Host": url.netloc.decode(), "User-Agent": self._user_agent, "Accept-Encoding": "gzip"}
        body, give_up = bytearray(), time.monotonic() + _SECONDS
        with (
            httpx.Client(transport=self._transport or httpx.HTTPTransport(), timeout=_SECONDS) as client,
            client.stream("GET", pinned, headers=headers, extensions={"sni_hostname": host}) as response,
        ):
            for chunk in () if response.has_redirect_location else response.iter_bytes():
                body += chunk
                if len(body) > MAX_PAGE_BYTES or time.monotonic() > give_up:
                    raise InputError(f"{url} is over the limit of {MAX_PAGE_BYTES:,} bytes or {_SECONDS} seconds")
        return response, bytes(body)

    def _checked_address(self, host: str) -> Address:
        addresses = [ipaddress.ip_address(found.partition("%")[0]) for found in self._resolve(host)]
        for address in addresses:
            if not _is_public(address) and not self._is_allowed(host, address):
                raise InputError(f"{host} is a private address ({address}). The setting tools.private_hosts allows one")
        return min(addresses, key=lambda address: address.version)

    def _is_allowed(self, host: str, address: Address) -> bool:
        for allowed in self._allowed:
            with suppress(ValueError):  # then it is a name
                if address in ipaddress.ip_network(allowed, strict=False):
                    return True
        return host.lower() in self._allowed


def _is_public(address: Address) -> bool:
    if isinstance(address, ipaddress.IPv6Address):
        wrapped = ipaddress.IPv4Address(address.packed[12:]) if address in _NAT64 or int(address) < 2**32 else None
        if inner := address.ipv4_mapped or address.sixtofour or wrapped:
            return _is_public(inner)
        if address.is_site_local:
            return False
    return address.is_global and not address.is_multicast


def _content(response: "httpx.Response", body: bytes, url: str) -> str | bytes:
    if not response.is_success:
        raise InputError(f"{url} answered {response.status_code} {response.reason_phrase}")
    if is_image(body):
        return body
    if body.startswith(b"%PDF"):
        return "\n\n".join(pdf_pages(body, url))
    kind = response.headers.get("content-type", "text/html").lower()
    if kind.startswith(("image/", "audio/", "video/")):
        raise InputError(f"{url} is {kind}, not text")
    try:
        text = body.decode(response.charset_encoding or "utf-8")
    except (UnicodeDecodeError, LookupError):
        text = decode(body, url)
    title, text = html_text(text, url) if "html" in kind else ("", text)
    if not text.strip():
        raise InputError(f"{url} answered {response.status_code} with no text. It may need JavaScript")
    return f"{title}\n\n{text}" if title else text
