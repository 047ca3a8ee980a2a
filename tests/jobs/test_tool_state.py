"""A batch stays in one process if its tools would behave otherwise in several."""

from pathlib import Path

import pytest

from pengenuity.jobs.batch.tool_state import keeps_state


@pytest.mark.parametrize(
    ("variable", "body", "expected"),
    [
        ("PAID = set()", "if id not in PAID: PAID.add(id)", True),
        ("STOCK = {'A': {'left': 3}}", "STOCK[id]['left'] -= 1", True),
        ("total = 0", "global total; total += 1", True),
        ("NUMBERS = itertools.count()", "return next(NUMBERS)", True),
        ("LOCK = threading.Lock()", "with LOCK: save(id)", True),
        ("LOG = []", "LOG.append(id)", False),
        ("PRICES = {}; PRICES['A'] = 3", "found = {}; found[id] = PRICES[id]; return found", False),
    ],
)
def test_a_tool_that_remembers_is_told_from_one_that_does_not(variable, body, expected):
    Path("tools.py").write_text(f"{variable}\ndef pay(id):\n    {body}\n")
    assert keeps_state(Path("tools.py")) is expected
