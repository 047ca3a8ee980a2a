"""The records of a small tool library. Every public function here becomes a tool."""

READ_ONLY = True

_LOANS = {
    "L-204": {"item_id": "T-31", "due": "9 January"},
    "L-317": {"item_id": "T-58", "due": "16 January"},
    "L-420": {"item_id": "T-12", "due": "23 January"},
}
_ITEMS = {
    "T-12": {"name": "ladder", "shelf": "by the back door"},
    "T-31": {"name": "cordless drill", "shelf": "top shelf of the blue cabinet"},
    "T-58": {"name": "hedge trimmer", "shelf": "garden rack"},
}


def get_loan(loan_id: str) -> dict[str, str]:
    """A loan's item_id and due date."""
    return _LOANS[loan_id]


def get_item(item_id: str) -> dict[str, str]:
    """An item's name and shelf."""
    return _ITEMS[item_id]
