"""The orders of a small shop. Every public function here becomes a tool."""

from datetime import date, timedelta

READ_ONLY = ["get_order"]

_ORDERS = {  # the total in euros, and the days since delivery
    "A1041": (48, 6),
    "A2210": (64, 12),
    "A3377": (75, 41),
    "A4502": (19, 3),
    "A5118": (120, None),
    "A6023": (33, 29),
}


def get_order(order_id: str) -> dict[str, object]:
    """An order's total, and the date on which it was delivered, if it was."""
    total, days = _ORDERS[order_id]
    return {"total": total, "delivered": None if days is None else str(date.today() - timedelta(days))}  # noqa: DTZ011


def refund(order_id: str, amount: int) -> str:
    """Pay an order back."""
    return f"{amount} euros are on their way for {order_id}"
