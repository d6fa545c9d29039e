"""Whether a difference between two experiments may be chance."""

from __future__ import annotations

LEVEL = 0.05


def sign_test(up: int, down: int) -> float:
    """The exact two-sided p: how often a fair coin splits `up + down` throws at least this unevenly."""
    throws, ways, tail = up + down, 1, 0
    for heads in range(min(up, down) + 1):
        tail += ways
        ways = ways * (throws - heads) // (heads + 1)
    return min(2 * tail / (1 << throws), 1.0)
