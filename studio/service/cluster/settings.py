"""Where Temporal is, and how to be let in: `--temporal` and the `STUDIO_TEMPORAL` variables."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from studio.errors import InputError, StoreError, install_advice

VARIABLE = "STUDIO_TEMPORAL"

_SWITCH = {"1": True, "true": True, "yes": True, "on": True} | dict.fromkeys(
    ("0", "false", "no", "off"), False
)


class TemporalError(StoreError):
    """Temporal cannot be reached, or has refused. What is in the database is kept."""


@dataclass(frozen=True)
class Settings:
    address: str
    namespace: str
    queue: str
    tls: bool
    ca: bytes | None = field(repr=False)
    cert: bytes | None = field(repr=False)
    key: bytes | None = field(repr=False)
    server_name: str | None
    api_key: str | None = field(repr=False)

    @classmethod
    def given(cls, address: str | None) -> Settings | None:
        """`None` if neither the address nor its variable is set."""
        address = (address or _variable("") or "").strip()
        if not address:
            return None
        found = re.fullmatch(r"(?:[\w.-]+|\[[0-9a-fA-F:]+\]):(\d{1,5})", address, re.ASCII)
        if not found or not 0 < int(found[1]) < 65536:
            raise InputError("Temporal's address is malformed. Give HOST:PORT, such as localhost:7233.")
        if find_spec("temporalio") is None:
            raise InputError(f"Temporal needs an extra. {install_advice('temporal')}")
        queue = _variable("_QUEUE") or "default"
        if not re.fullmatch(r"[\w.-]{1,64}", queue, re.ASCII):
            raise InputError(f'{VARIABLE}_QUEUE is "{queue}". Use up to 64 letters, digits, dots and dashes.')
        ca, cert, key = _file("_TLS_CA"), _file("_TLS_CERT"), _file("_TLS_KEY")
        if (cert is None) != (key is None):
            raise InputError(f"{VARIABLE}_TLS_CERT and {VARIABLE}_TLS_KEY go together. Set both, or neither.")
        server_name, api_key, switch = _variable("_TLS_SERVER_NAME"), _variable("_API_KEY"), _variable("_TLS")
        if switch is not None and switch.lower() not in _SWITCH:
            raise InputError(f'{VARIABLE}_TLS is "{switch}". Set it to true or false.')
        tls = any((ca, cert, server_name, api_key)) if switch is None else _SWITCH[switch.lower()]
        return cls(
            address, _variable("_NAMESPACE") or "default", queue, tls, ca, cert, key, server_name, api_key
        )


def _variable(suffix: str) -> str | None:
    return os.environ.get(VARIABLE + suffix, "").strip() or None


def _file(suffix: str) -> bytes | None:
    path = _variable(suffix)
    try:
        return None if path is None else Path(path).expanduser().read_bytes()
    except OSError as error:  # the value is not shown, since it may be the key itself
        raise InputError(
            f"{VARIABLE}{suffix} must be the path of a PEM file, which cannot be read: {error.strerror}."
        ) from None
