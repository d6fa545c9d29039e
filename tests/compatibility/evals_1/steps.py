STATES = {7: "shipped"}


def look_up(order: int):
    """Say where an order is."""
    return STATES[order]


def short(output):
    return min(1, 20 / len(output))
