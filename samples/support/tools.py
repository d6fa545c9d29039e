"""Stand-ins for a shop's own systems."""

ORDERS = {
    1042: {"item": "Glass teapot", "shipped": "last Monday", "status": "lost in transit"},
    1043: {"item": "Bread knife", "shipped": "yesterday", "status": "on its way"},
}


def track_order(number: int) -> dict:
    """Find what was ordered, and where it is now.

    Args:
        number: The order's number.
    """
    if number not in ORDERS:
        raise LookupError(f"There is no order {number}.")
    return ORDERS[number]
