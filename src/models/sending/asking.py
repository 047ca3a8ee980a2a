"""Asking one question until the reply is usable, in whichever way the server takes."""

import logging
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from ...formats.text import compact
from ..clients.calling import parameters_of
from ..clients.endings import Ending, ending_of, stated_ending
from ..errors import ContextError, ReplyError
from ..profiles.profile import ModelProfile
from ..questions import MalformedError, ObjectQuestion, TurnQuestion
from ..questions.replies import is_only_json, without_reasoning
from ..request import Options, Protocol, Request, Turn
from .endpoint import Endpoint, Requester, RequestFailedError
from .failures import Cause
from .fitting import PromptLimit, prompt_tokens
from .streaming import TextStream
from .waiting import Patience
from .workarounds import PARAMETER_OF, KeptWorkarounds, first_protocol, next_workaround, rewritten

logger = logging.getLogger(__name__)

ATTEMPTS = 3
_OVERFLOWS = 4
_TEMPLATE_TOKENS = 20  # what a chat template adds to the messages
_QUOTED_CHARACTERS = 1000

Question = ObjectQuestion | TurnQuestion


class Asker:
    """Threads may share one, and then share what it learns of the server."""

    def __init__(self, endpoint: Endpoint, profile: ModelProfile) -> None:
        self.endpoint = endpoint
        self.profile = profile
        self.prompt_limit = PromptLimit(profile)
        self.workarounds = KeptWorkarounds()

    def ask(self, question: ObjectQuestion, options: Options) -> Any:
        protocols = sorted(self.profile.protocols, key=lambda protocol: protocol != "schema")
        if "tool_choice" in self.profile.workarounds:  # a tool that the model may ignore is no way to get an object
            protocols = [protocol for protocol in protocols if protocol != "tools"] or protocols
        return _Exchange(self, question, protocols, options, None).finish()

    def turn(self, question: TurnQuestion, options: Options, on_text: Callable[[str], None] | None = None) -> Turn:
        stream = TextStream(on_text, options.get("on_restart")) if on_text else None
        try:
            exchange = _Exchange(self, question, self.profile.protocols, options, stream)
            turn: Turn = exchange.finish()
            if not turn.calls and exchange.left_tools_unread and self.profile.protocols[1:]:
                turn = self._second_opinion(question, options) or turn
        except ContextError:  # the caller may ask again, with a stream that knows nothing of this one
            if stream:
                stream.restart()
            raise
        if stream and not turn.calls:
            stream.finish(turn.text)
        return turn

    def _second_opinion(self, question: TurnQuestion, options: Options) -> Turn | None:
        """The calls that the model makes when the tools are in its prompt, if it makes any."""
        with suppress(ReplyError):  # the first answer stands
            turn: Turn = _Exchange(self, question, self.profile.protocols[1:], options, None).finish()
            if turn.calls:
                self.workarounds.keep({"tools": True}, None, self.endpoint.label)
                return turn
        return None


class _Exchange:
    """The requests that one question takes: mostly one."""

    def __init__(
        self,
        asker: Asker,
        question: Question,
        protocols: Sequence[Protocol],
        options: Options,
        stream: TextStream | None,
    ) -> None:
        self._asker, self._profile, self._question, self._protocols = asker, asker.profile, question, protocols
        self._requester = Requester(options, Patience(options.get("timeout"), options.get("should_stop")), stream)
        opening = takewhile(lambda message: message.type != "ai", question.messages)
        self._conversation = hash((type(question), *(str(message.content) for message in opening)))
        self._known = asker.profile.workarounds | asker.workarounds.of(self._conversation)
        self._found: dict[str, bool] = {}
        """The workarounds that this question came to need, and whether other conversations need them too."""
        self.left_tools_unread = False
        expected = None if asker.profile.reasons else options.get("max_tokens")
        self._max_tokens = min(filter(None, (expected, asker.profile.max_output_tokens)), default=None)

    def finish(self) -> Any:
        attempts = self._requester.options.get("attempts", ATTEMPTS)
        while True:
            reply = self._reply()
            try:
                value = _read(self._question, reply, is_plain=self._is_plain)
            except MalformedError as problem:
                attempts -= 1
                was_cut = ending_of(reply) is Ending.CUT
                # With no more room to give, a slow model gets one chance to be briefer, and not two.
                if attempts <= (1 if was_cut and self._question.brief else 0):
                    raise _give_up(problem, was_cut, self._max_tokens) from problem
                if was_cut:
                    logger.warning("The model's reply was cut off at its output limit. Asking again.")
                    self._max_tokens = self._profile.max_output_tokens
                elif problem.unstructured and self._protocol != self._protocols[-1]:
                    self._found[PARAMETER_OF[self._protocol]] = False
                self._question = _with_correction(self._question, reply, problem)
            else:
                self._asker.workarounds.keep(self._found, self._conversation, self._asker.endpoint.label)
                return value

    @property
    def _workarounds(self) -> Collection[str]:
        return {*self._known, *self._found}

    @property
    def _protocol(self) -> Protocol:
        return first_protocol(self._protocols, self._workarounds)

    @property
    def _is_plain(self) -> bool:
        return self._protocol == "tools" and not self._profile.calls_in_text

    def _reply(self) -> AIMessage:
        endpoint, limit, stream = self._asker.endpoint, self._asker.prompt_limit, self._requester.stream
        never_cut, overflows = bool(self._requester.options.get("never_cut")), 0
        last_resort = PARAMETER_OF[self._protocols[-1]]
        while True:
            request, workarounds = self._request(), self._workarounds
            messages = limit.fitted(rewritten(request.messages, workarounds), request.tools, may_cut=not never_cut)
            parameters = parameters_of(request, self._profile, workarounds, stream is not None)
            if stream:
                stream.is_plain = self._is_plain
            try:
                reply = endpoint.send(messages, parameters, self._requester)
            except RequestFailedError as error:
                failure = error.failure
                if failure.cause is Cause.OVERFLOW and overflows < _OVERFLOWS:
                    overflows += 1
                    logger.warning("The prompt was too long for the model %s. Shortening it.", endpoint.label)
                    limit.lower(messages, request.tools, failure.stated_limit)
                elif found := next_workaround(failure, parameters.keys() - {last_resort}, workarounds):
                    self._found[found[0]] = found[1]
                else:
                    raise endpoint.explain(failure) from error.__cause__
            else:
                self.left_tools_unread = self._profile.calls_in_text and _counts_no_tools(reply, messages, request)
                return reply

    def _request(self) -> Request:
        options = self._requester.options
        return replace(
            self._question.word(self._protocol),
            continues=isinstance(self._question, TurnQuestion) and bool(self._question.actions),
            max_tokens=self._max_tokens,
            temperature=options.get("temperature"),
            seed=options.get("seed"),
        )


def _read(question: Question, reply: AIMessage, *, is_plain: bool) -> Any:
    ending = ending_of(reply)
    if ending is Ending.WITHHELD:
        if refusal := reply.additional_kwargs.get("refusal"):
            raise ReplyError(f"The model refused to reply: {refusal}")
        raise ReplyError(f"The provider's content filter withheld the model's reply ({stated_ending(reply)}).")
    if ending is Ending.WHOLE:
        return question.read_plain(reply) if is_plain and isinstance(question, TurnQuestion) else question.read(reply)
    # JSON in the text shows by its closing bracket that it is whole. Prose does not, nor do a provider's own calls.
    if not (reply.tool_calls or reply.invalid_tool_calls):
        with suppress(MalformedError):  # reported below, with its real cause
            value = question.read(reply)
            text = without_reasoning(reply.text)
            if not isinstance(value, Turn) or (is_only_json(text) and value.text != text and not is_plain):
                return value
    raise MalformedError("it was cut off at the output limit. Be much briefer")


def _counts_no_tools(reply: AIMessage, messages: Sequence[BaseMessage], request: Request) -> bool:
    """A server that drops `tools` looks like a model that needs none. Only its count of the prompt tells them apart."""
    if reply.tool_calls or not (request.continues and request.tools and reply.usage_metadata):
        return False
    bare = prompt_tokens(messages, ())
    most = bare * 1.2 + _TEMPLATE_TOKENS
    is_telling = (prompt_tokens(messages, request.tools) - bare) / 2 > most - bare * 0.7
    return is_telling and bare * 0.7 <= reply.usage_metadata["input_tokens"] <= most


def _with_correction(question: Question, reply: AIMessage, problem: MalformedError) -> Question:
    calls = [*reply.tool_calls, *reply.invalid_tool_calls]
    said = "\n".join(compact({"tool": call["name"], "args": call["args"]}) for call in calls)
    none_ran = ", and none of it ran" if len(calls) > 1 else ""
    turns = [
        AIMessage((said or without_reasoning(reply.text))[:_QUOTED_CHARACTERS] or "(nothing)"),
        HumanMessage(f"That reply cannot be used{none_ran}: {problem}. Reply again."),
    ]
    return replace(question, messages=[*question.messages, *turns])


def _give_up(problem: MalformedError, was_cut: bool, max_tokens: int | None) -> ReplyError:
    if not was_cut:
        return ReplyError(f"The model's reply cannot be used: {problem}.")
    limit = f" of {max_tokens} tokens" if max_tokens else ""
    return ReplyError(
        f"The model's reply was cut off (truncated) at its output limit{limit}. "
        "The setting chat.max_output_tokens raises that limit."
    )
