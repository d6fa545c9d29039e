"""The model sees each tool's name, docstring and parameters. It never sees `ctx`."""

ORDERS = {
    1042: {"item": "Glass teapot", "paid": 34.5, "status": "delivered"},
    1043: {"item": "Bread knife", "paid": 19.0, "status": "on its way"},
}


def look_up_order(number: int) -> dict:
    """Find what was ordered, what was paid for it, and where it is.

    Args:
        number: The order's number.
    """
    if number not in ORDERS:
        raise LookupError(f"There is no order {number}.")
    return ORDERS[number]


def refund(number: int, amount: float, ctx) -> dict:
    """Pay money back for an order.

    Args:
        number: The order's number.
        amount: US dollars, at most what was paid.
    """
    paid = look_up_order(number)["paid"]
    if not 0 < amount <= paid:
        raise ValueError(f"A refund must be above 0 and at most {paid}.")
    # A payment service that is given this key pays once, even if a crash makes the call run again.
    return {"refunded": amount, "reference": ctx.idempotency_key}
