"""The turns of another agent's conversation, and learning from the last one."""

from collections.abc import Iterator, Sequence

from langchain_core.messages import BaseMessage, HumanMessage

from ..formats.text import digest
from ..memory.learning.episodes import CALL
from ..memory.learning.learn import learn
from ..memory.learning.messages import heard_in
from ..memory.store.store import Store
from ..models.gateway import Gateway
from ..tools.toolbox import ToolSet
from .hosted_procedures import learn_procedure
from .receipts import is_by_procedure

_SUMMARY = {"lc_source": "summarization"}


def last_turn(messages: Sequence[BaseMessage]) -> Sequence[BaseMessage]:
    """From the user's latest words on, which may be several messages in a row."""
    is_users = [isinstance(message, HumanMessage) and not _is_summary(message) for message in messages]
    starts = [place for place, flag in enumerate(is_users) if flag and not (place and is_users[place - 1])]
    return messages[starts[-1] :] if starts else []


def opening(messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    """A turn that has just begun, after the message that it may answer."""
    turn = last_turn(messages)
    return list(messages[-len(turn) - 1 :]) if turn else []


def as_said(messages: Sequence[BaseMessage], opened: Sequence[BaseMessage]) -> list[BaseMessage]:
    """The conversation with the turn's opening put back, if a summary or a trimming has taken it."""
    kept, words = {message.id for message in messages}, last_turn(opened)
    if all(message.id in kept for message in words):
        return list(messages)
    known = {message.id for message in opened}
    rest = (message for message in messages if message.id not in known and not isinstance(message, HumanMessage))
    # An empty summary stands for what is gone, so that no procedure is learned from a part of a turn.
    return [HumanMessage("", additional_kwargs=_SUMMARY), *opened, *rest]


def _is_summary(message: BaseMessage) -> bool:
    """It comes in the user's role, but a model wrote it."""
    return _SUMMARY.items() <= message.additional_kwargs.items()


def user_messages(messages: Sequence[BaseMessage]) -> Iterator[tuple[str, str]]:
    """The id of each, and a mark of the conversation up to it, for callers that send it again without ids."""
    mark = ""
    for message in messages:
        mark = digest(mark, message.type, message.text)
        if isinstance(message, HumanMessage):
            yield message.id or mark, mark


def learn_turn(
    store: Store, messages: Sequence[BaseMessage], tools: ToolSet, gateway: Gateway | None, thread: str | None
) -> None:
    """The assistant's words are not stored, since they repeat what it was shown."""
    if not (turn := last_turn(messages)):
        return
    gateway = None if is_by_procedure(turn[-1]) else gateway  # a procedure's turn costs no request
    with_question = [message for message in messages[-len(turn) - 1 :] if not _is_summary(message)]
    heard = heard_in(with_question, thread, lambda name: name in tools and tools[name].is_evidence)
    learned = learn(store, [item for item in heard if item.episode.actor != "assistant"], gateway, thread)
    calls = [episode.details for episode in learned.turns if episode.type == CALL and episode.details["verified"]]
    for name, task in {(str(call["tool"]), str(call["context"])) for call in calls}:
        tools.record_use(task, name)
    if calls and not any(isinstance(message, HumanMessage) for message in messages[: -len(turn)]):  # no follow-up
        learn_procedure(store, turn, tools)
