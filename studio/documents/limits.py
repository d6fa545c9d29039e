"""How much of a file is read. The manual's page of limits lists these."""

from __future__ import annotations

MAX_PAGES = 10_000
MAX_PIXELS = 260_000_000
MAX_UNPACKED = 2**30
MAX_CHARACTERS = 20_000_000
MAX_MEMORY = 2 * 2**30
MAX_SECONDS = 120.0


def size(count: int) -> str:
    return f"{count / 2**30:.3g} GB" if count >= 2**30 else f"{count / 2**20:.0f} MB"
