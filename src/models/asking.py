"""Asking one question until the reply is usable, by whichever protocol the server honours."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage

from ..errors import ProviderError
from .endpoint import Endpoint, ProtocolRefusedError
from .errors import ReplyError
from .prompting import compact
from .questions import MalformedError, ObjectQuestion, TurnQuestion
from .replies import without_reasoning
from .request import Options, Protocol, Request, Turn
from .streaming import TextStream
from .waiting import Patience

logger = logging.getLogger(__name__)

ATTEMPTS = 3
_QUOTED_CHARACTERS = 1000
_CUT_OFF = {"length", "max_tokens", "max_output_tokens", "model_length"}
_PROTOCOL_NAMES = {"tools": "native tool calls", "schema": "a JSON schema", "prompt": "prompted JSON"}

Question = ObjectQuestion | TurnQuestion


@dataclass
class Ladder:
    """The protocols to try for one kind of question, best first. It starts from the one that last worked."""

    protocols: Sequence[Protocol]

    def settle_on(self, protocol: Protocol) -> None:
        protocols = self.protocols
        if protocol in protocols[1:]:
            self.protocols = protocols[protocols.index(protocol) :]
            logger.info(
                "The model's server does not honour %s. Using %s.",
                _PROTOCOL_NAMES[protocols[0]],
                _PROTOCOL_NAMES[protocol],
            )


class Asker:
    def __init__(self, endpoint: Endpoint, protocols: Sequence[Protocol], output_limit: int | None) -> None:
        self.endpoint = endpoint
        self._for_turns = Ladder(protocols)
        self._for_objects = Ladder(sorted(protocols, key=lambda protocol: protocol != "schema"))
        self._output_limit = output_limit

    def ask(self, question: ObjectQuestion, options: Options) -> Any:
        value, protocol = self._converse(question, self._for_objects.protocols, options)
        self._for_objects.settle_on(protocol)
        return value

    def turn(self, question: TurnQuestion, options: Options, on_text: Callable[[str], None] | None = None) -> Turn:
        stream = TextStream(on_text, options.get("on_restart")) if on_text else None
        turn, protocol = self._converse(question, self._for_turns.protocols, options, stream)
        self._for_turns.settle_on(protocol)
        assert isinstance(turn, Turn)
        if stream and not turn.calls:
            stream.finish(turn.text)
        return turn

    def _converse(
        self, question: Question, protocols: Sequence[Protocol], options: Options, stream: TextStream | None = None
    ) -> tuple[Any, Protocol]:
        attempts, patience = ATTEMPTS, Patience(options.get("timeout"), options.get("should_stop"))
        limit = min(filter(None, (options.get("max_tokens"), self._output_limit)), default=None)
        while True:
            request = replace(
                question.word(protocols[0]),
                max_tokens=limit,
                temperature=options.get("temperature"),
                seed=options.get("seed"),
            )
            try:
                reply = self.endpoint.send(request, options, patience, stream)
            except ProtocolRefusedError as refusal:
                if len(protocols) == 1:
                    raise ProviderError(f"{refusal} Set chat.protocol to auto or prompt.") from refusal
                protocols = protocols[1:]
                continue
            try:
                return _read(question, reply), protocols[0]
            except MalformedError as problem:
                attempts -= 1
                # With no more room to give, a slow model gets one chance to be briefer, and not two.
                if _was_cut(reply) and question.brief:
                    attempts = min(attempts, 1) if attempts == ATTEMPTS - 1 else 0
                if attempts <= 0:
                    raise _give_up(problem, reply, request) from problem
                if _was_cut(reply):
                    logger.warning("The model's reply was cut off at its output limit. Asking again.")
                    limit = self._output_limit
                elif problem.unstructured:
                    protocols = protocols[1:] or protocols
                question = _with_correction(question, reply, problem)


def _read(question: Question, reply: AIMessage) -> Any:
    if refusal := reply.additional_kwargs.get("refusal"):
        raise ReplyError(f"The model refused to reply: {refusal}")
    if "content_filter" in _stop_reasons(reply):
        raise ReplyError("The provider's content filter withheld the model's reply.")
    if not _was_cut(reply):
        return question.read(reply)
    with suppress(MalformedError):  # reported below, with its real cause
        value = question.read(reply)
        # JSON shows by its closing bracket that it is whole. Prose does not.
        if not isinstance(value, Turn) or value.text != without_reasoning(reply.text) or value.calls:
            return value
    raise MalformedError("it was cut off at the output limit. Be much briefer")


def _stop_reasons(reply: AIMessage) -> set[str]:
    metadata = reply.response_metadata
    return {str(metadata.get(key)).lower() for key in ("finish_reason", "stop_reason", "done_reason", "stopReason")}


def _was_cut(reply: AIMessage) -> bool:
    return bool(_stop_reasons(reply) & _CUT_OFF)


def _with_correction(question: Question, reply: AIMessage, problem: MalformedError) -> Question:
    calls = [*reply.tool_calls, *reply.invalid_tool_calls]
    said = compact({"tool": calls[0]["name"], "args": calls[0]["args"]}) if calls else without_reasoning(reply.text)
    turns = [
        AIMessage(said[:_QUOTED_CHARACTERS] or "(nothing)"),
        HumanMessage(f"That reply cannot be used: {problem}. Reply again."),
    ]
    return replace(question, messages=[*question.messages, *turns])


def _give_up(problem: MalformedError, reply: AIMessage, request: Request) -> ReplyError:
    if not _was_cut(reply):
        return ReplyError(f"The model's reply cannot be used: {problem}.")
    limit = f" of {request.max_tokens} tokens" if request.max_tokens else ""
    return ReplyError(
        f"The model's reply was cut off (truncated) at its output limit{limit}. "
        "The setting chat.max_output_tokens raises that limit."
    )
