"""What holds now about the user: standing rules, preferences and lasting facts. No model is asked."""

import logging
from collections.abc import Iterable, Sequence
from itertools import groupby

from sqlalchemy import bindparam, select

from ..formats.text import digest, shorten
from ..models.usage import estimate_tokens
from .records import Record
from .store.rows import is_live, to_record
from .store.store import Store
from .tables.records import MAY_BE_IN_PROFILE, records

logger = logging.getLogger(__name__)

RULE, PREFERENCE, USER = "rule", "preference", "user"
MOST_RULE_TOKENS = 4000
_LONGEST_RULE, _LONGEST_FACT = 2000, 300  # characters
_MOST_READ = 500

_COMMANDING = records.c.explicit | records.c.type.is_not_distinct_from(RULE)
_CANDIDATES = (
    select(records)
    .where(records.c.namespace == bindparam("space"), MAY_BE_IN_PROFILE, is_live())
    .order_by(_COMMANDING.desc(), records.c.importance.desc(), records.c.key.desc())
    .limit(bindparam("most"))
)
_RULES = _CANDIDATES.where(_COMMANDING)


def is_from_tools(record: Record) -> bool:
    return bool(record.sources) and all(source.tool for source in record.sources)


def is_rule(record: Record) -> bool:
    is_asked_for = record.explicit and record.origin == "user" and record.type not in ("procedure", "tool")
    return _may_speak_for_user(record) and (record.type == RULE or is_asked_for)


def is_in_profile(record: Record) -> bool:
    is_about_user = record.type == PREFERENCE or names_user(str(record.details.get("subject")))
    return is_rule(record) or (is_about_user and _may_speak_for_user(record))


def names_user(subject: str) -> bool:
    return subject.casefold().strip().removeprefix("the ") == USER


def standing_rules(store: Store) -> dict[str, Record]:
    """The rules that hold, each under a mark of its wording. An unknown mark is a new or edited rule."""
    with store.database.read() as connection:
        rows = connection.execute(_RULES, {"space": store.namespace, "most": _MOST_READ}).all()
    return {digest(rule.id, rule.text): rule for rule in map(to_record, rows) if is_rule(rule)}


def profile_records(store: Store, tokens: int | None = None) -> list[Record]:
    """Rules first, then the most important and the newest. Rules may exceed `tokens`, and leave half to facts."""
    most = 10**9 if tokens is None else _MOST_READ
    with store.database.read() as connection:
        rows = connection.execute(_CANDIDATES, {"space": store.namespace, "most": most}).all()
    found = list(filter(is_in_profile, map(to_record, rows)))
    rules, facts = [r for r in found if is_rule(r)], [r for r in found if not is_rule(r)]
    if tokens is None:
        return [*rules, *facts]
    shown = _fitting(rules, max(tokens, MOST_RULE_TOKENS))
    if len(shown) < len(rules):
        logger.warning("Only %d standing rules fit a prompt. The older ones are shown when recalled.", len(shown))
    return [*shown, *_fitting(facts, tokens - min(estimate_tokens(as_text(shown)), tokens // 2))]


def shown_profile(store: Store) -> list[Record]:
    """As much as the settings give room for."""
    return profile_records(store, store.settings.facts.profile_tokens)


def as_text(profile: Sequence[Record]) -> str:
    return "\n".join(text for title, group in groupby(profile, heading) for text in (title, *map(line, group)))


def heading(record: Record) -> str:
    return "The user's standing rules:" if is_rule(record) else "About the user:"


def wording(record: Record) -> str:
    return shorten(record.text, _LONGEST_RULE if is_rule(record) else _LONGEST_FACT)


def line(record: Record) -> str:
    return f"- {wording(record)}"


def _may_speak_for_user(record: Record) -> bool:
    return record.origin != "caller" and record.kind not in ("episodic", "document") and not is_from_tools(record)


def _fitting(found: Iterable[Record], tokens: int) -> list[Record]:
    kept = []
    for record in found:
        if (cost := estimate_tokens(line(record)) + 1) <= tokens:
            kept.append(record)
            tokens -= cost
    return kept
