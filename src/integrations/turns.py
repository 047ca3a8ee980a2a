"""Learning from one turn of another agent's conversation: its episodes, facts and procedure."""

import logging
from collections.abc import Iterator, Mapping, Sequence

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from ..agent.episodes import call_episode, store_episode, user_episode
from ..agent.extraction import Extractor
from ..agent.learning.experience import Call, Experience
from ..agent.learning.learner import Learner
from ..errors import InputError, ProviderError
from ..memory.records import new_id
from ..memory.store.store import Store
from ..models.errors import ContextError, ReplyError
from ..models.gateway import Gateway
from ..redaction import redact, redact_all
from ..runs.journal import MAX_GOAL_CHARS
from ..text import digest, storable
from ..tools.outcome import Outcome
from ..tools.tool import Tool
from ..tools.toolbox import Toolbox

logger = logging.getLogger(__name__)


def last_turn(messages: Sequence[BaseMessage]) -> Sequence[BaseMessage]:
    """From the user's latest message on."""
    starts = [place for place, message in enumerate(messages) if isinstance(message, HumanMessage)]
    return messages[starts[-1] :] if starts else []


def learn_turn(store: Store, messages: Sequence[BaseMessage], toolbox: Toolbox, gateway: Gateway | None) -> None:
    turn = last_turn(messages)
    goal = storable(redact(turn[0].text[:MAX_GOAL_CHARS])).strip() if turn else ""
    if not goal:
        return
    id = f"turn-{digest(turn[0].id or new_id(), len(turn), length=12)}"
    calls = list(_calls(turn, toolbox._tools))
    with store.write() as transaction:
        if transaction.get(f"{id}-goal"):
            return
        store_episode(transaction, user_episode(id, goal), id)
        for step, (call, text) in enumerate(calls, 1):
            store_episode(transaction, call_episode(id, step, call, text, goal[:2000]), id)
    answer = storable(redact(turn[-1].text)) if isinstance(turn[-1], AIMessage) else ""
    if calls and answer:
        made = [call for call, _ in calls]
        Learner(store).conclude(Experience(run_id=id, goal=goal, calls=made, answer=answer))
        for name in {call.tool for call in made if call.ok}:
            toolbox.record_use(goal, name)
    if gateway:
        _extract(Extractor(store, gateway), id)
    store.vectors.flush_own_writes()


def _extract(extractor: Extractor, group: str) -> None:
    try:
        if episodes := extractor.pending(group):
            # Without the caller's callbacks, or this reply would appear in its stream of messages.
            extractor.extract(episodes, {"config": {"callbacks": [], "tags": ["nostream"]}})
    except (ReplyError, ContextError, ProviderError) as error:
        logger.warning("The facts of this turn are pending, and `pengenuity reflect` extracts them. %s", error)


def _calls(turn: Sequence[BaseMessage], tools: Mapping[str, Tool]) -> Iterator[tuple[Call, str]]:
    """What the memory's own tools gave is not new evidence."""
    asked = {call["id"]: call for message in turn if isinstance(message, AIMessage) for call in message.tool_calls}
    for message in (message for message in turn if isinstance(message, ToolMessage) and message.tool_call_id in asked):
        call = asked[message.tool_call_id]
        tool = tools.get(call["name"])
        if tool and tool.is_evidence:
            try:
                outcome = Outcome.of(message)
            except InputError as error:
                outcome = Outcome.failure(str(error))
            yield Call.of(tool, redact_all(call["args"]), ok=outcome.ok, result=outcome.value), outcome.text
