"""A check that is easier to write in Python than as an expression."""

MOST_WORDS = 25


def brief(output):
    """1 for a reply of up to 25 words, and less the longer it is."""
    return min(1, MOST_WORDS / max(1, len(output["reply"].split())))
