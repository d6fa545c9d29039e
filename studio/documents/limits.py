"""How much of a file is read. The manual's page of limits lists these."""

from __future__ import annotations

from studio.errors import FileTooLarge

MAX_PAGES = 10_000
MAX_PIXELS = 260_000_000
MAX_UNPACKED = 512 * 2**20
MAX_CHARACTERS = 20_000_000
MAX_MEMORY = 1536 * 2**20
MEMORY_CAP = 2 * 2**30  # the system's own, for a parser that grows faster than it is watched
MAX_SECONDS = 120.0


def size(count: int) -> str:
    return f"{count / 2**30:.3g} GB" if count >= 2**30 else f"{count / 2**20:.0f} MB"


def check_pages(count: int, name: str) -> None:
    if count > MAX_PAGES:
        raise FileTooLarge(f"{name} has {count:,} pages, and the limit is {MAX_PAGES:,}. Split it.")


def check_pixels(width: int, height: int, name: str) -> None:
    if width * height > MAX_PIXELS:
        raise FileTooLarge(
            f"{name} has {width:,} × {height:,} pixels, and the limit is {MAX_PIXELS // 10**6} million. "
            "Scale it down."
        )


def check_unpacked(count: int, name: str) -> None:
    if count > MAX_UNPACKED:
        raise FileTooLarge(
            f"{name} unpacks to {size(count)}, and the limit is {size(MAX_UNPACKED)}. Split it."
        )


def check_characters(count: int, name: str) -> None:
    if count > MAX_CHARACTERS:
        raise FileTooLarge(f"{name} has more text than the limit of {MAX_CHARACTERS:,} characters. Split it.")
