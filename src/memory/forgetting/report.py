"""What forgetting a memory takes with it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from ..erasure import Affected


@dataclass(frozen=True)
class Forgotten:
    """What went, or in a dry run what would go."""

    dry_run: bool
    items: list[Affected]
    """The memory itself comes first. Those that are `kept` say the same independently, and were left whole."""
    totals: dict[str, dict[str, int]]
    """By kind and outcome, such as `{"memory": {"deleted": 2}, "run": {"redacted": 1}}`."""

    @classmethod
    def of(cls, items: Sequence[Affected], *, dry_run: bool) -> Self:
        kinds = dict.fromkeys(item.kind for item in items)
        totals = {str(kind): dict(Counter(str(i.outcome) for i in items if i.kind == kind)) for kind in kinds}
        return cls(dry_run, list(items), totals)
