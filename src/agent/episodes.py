"""What happened in a run, as episodic memories. They are made without a model, and embedded later."""

import re

from ..memory.records import Record, Source
from ..memory.store.transaction import Prepared, Transaction
from ..memory.tables.records import pending_extractions
from ..models.wording import compact
from ..tools.excerpts import cut
from .learning.experience import Call

CALL, REQUEST, STATEMENT = "tool_call", "request", "statement"
_KEPT_CHARS = 4000  # of a result; the journal keeps the whole
_SENTENCE = re.compile(r"(?<=[.!?])\s+|\n+")
_TELLS = re.compile(
    r"^\W*(?:please )?(?:remember|note|actually|from now on|always|never|no,|correction)\b"
    r"|^\W*(?:i|we)\b(?! (?:need|want|would like|have to))|^\W*(?:my|our)\b"
    r"|^(?!\W*(?:what|which|who|where|when|why|how|is|are|tell|find|check|say|show|get|give|look)\b).*\b(?:is|are|has)\b",
    re.I,
)


def statements(words: str) -> str:
    """The sentences in which the user tells something, and does not only ask."""
    return " ".join(s for s in _SENTENCE.split(words[:_KEPT_CHARS]) if not s.endswith("?") and _TELLS.search(s))


def user_episode(run_id: str, words: str, id: str = "goal") -> Record:
    return Record(
        id=f"{run_id}-{id}",
        kind="episodic",
        type=STATEMENT if statements(words) else REQUEST,
        origin="agent",
        actor="user",
        text=words,
        importance=0.5 if statements(words) else 0.3,
        sources=[Source(run=run_id)],
        details={"action": "said", "verified": True},
    )


def call_episode(run_id: str, step: int, call: Call, result: str, context: str) -> Record:
    action, kept = f"{call.tool}({cut(compact(call.args), _KEPT_CHARS)})", cut(result, _KEPT_CHARS)
    outcome = {"result": kept, "valence": 0.5 if call.ok else -0.5, "verified": call.ok}
    return Record(
        id=f"{run_id}-{step}",
        kind="episodic",
        type=CALL,
        origin="agent",
        text=f"{action} {'gave' if call.ok else 'failed'}: {kept}",
        importance=0.4 if call.ok else 0.5,
        sources=[Source(run=run_id, step=step, tool=call.tool)],
        details={"action": action, "context": context, "tool": call.tool, "args": call.args, **outcome},
    )


def store_episode(transaction: Transaction, episode: Record, group: str | None) -> None:
    """`group` names the extraction that is to read it, which is owed from this commit on."""
    transaction.put([Prepared(episode, None)])
    if group and source_text(episode):
        owed = {"namespace": transaction.namespace, "episode": episode.id, "group": group, "at": episode.at}
        transaction.connection.execute(transaction.database.upsert(pending_extractions), owed)


def source_text(episode: Record) -> str:
    """What facts may be taken from: a real result, or the user's own statements."""
    if episode.type != CALL:
        return statements(episode.text)
    has_result = str(episode.details.get("result", "")).strip() not in ("", "null", "[]", "{}")
    return episode.text if episode.details.get("verified") and has_result else ""
