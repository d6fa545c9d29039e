"""The address under which a reverse proxy shows the server."""

from __future__ import annotations

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from studio.errors import InputError
from studio.web.listening import EVERY_INTERFACE, bracketed

_USUAL_PORTS = {"http": 80, "https": 443}
_EXAMPLE = "such as https://studio.example.com"


@dataclass(frozen=True)
class PublicUrl:
    scheme: str
    name: str
    port: int

    @classmethod
    def parse(cls, url: str) -> PublicUrl:
        def refusal(why: str) -> InputError:  # without the URL, which may hold a password
            return InputError(f"--public-url {why}")

        try:
            parts = urlsplit(url.strip())
            name, port = parts.hostname or "", parts.port
        except ValueError:
            raise refusal(f"has a host or a port that is not valid. Give an address {_EXAMPLE}") from None
        if parts.scheme not in _USUAL_PORTS or not name:
            raise refusal(f"needs https:// or http:// and then a host, {_EXAMPLE}")
        if parts.path.strip("/"):
            raise refusal(
                f"cannot have a path. Give Graph Studio a host name or a port of its own, {_EXAMPLE}"
            )
        if parts.query or parts.fragment or parts.username is not None:
            raise refusal(f"cannot have a user, a query or a fragment. Give only the host, {_EXAMPLE}")
        if not name.isascii():
            raise refusal("needs its host as browsers send it, in the form that starts with xn--.")
        if name in EVERY_INTERFACE or port == 0 or not re.fullmatch(r"[\w.:-]+", name):
            raise refusal(f"is not an address that a browser can open. Give one {_EXAMPLE}")
        return cls(parts.scheme, name, port or _USUAL_PORTS[parts.scheme])

    @property
    def is_secure(self) -> bool:
        return self.scheme == "https"

    @property
    def host(self) -> str:
        """As a browser writes it in the Host header."""
        return bracketed(self.name) + ("" if self.port == _USUAL_PORTS[self.scheme] else f":{self.port}")

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.host}"
