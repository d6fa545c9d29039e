"""Whatever is public is kept for good: names, fields and parameters in Python, commands and flags, routes."""

import pytest

from tests.compatibility.public import facts, pinned


@pytest.fixture(scope="module")
def present():
    return facts()


def test_nothing_public_was_removed_or_changed(present):
    assert sorted(pinned() - present) == [], "Users rely on these. Bring them back."


def test_nothing_became_public_unnoticed(present):
    advice = "Make these private, or pin them for good: python -m tests.compatibility.public"
    assert sorted(present - pinned()) == [], advice
