"""Where one model is asked, and with what key."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Endpoint:
    model: str
    address: str | None
    place: str  # for messages: the address, or else the provider's name
    variable: str  # that holds the key
    key: str | None = field(repr=False)
    options: tuple[tuple[str, str], ...] = field(default=(), repr=False)  # such as a region, for the SDK
