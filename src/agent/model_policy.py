"""The model as a run's policy: one request gives the next calls, a question, or the answer."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from inspect import cleandoc
from typing import TYPE_CHECKING

from langchain_core.messages import message_to_dict

from ..formats.text import compact
from ..models.errors import ContextError, ReplyError
from ..models.request import Action, Turn
from ..models.usage import estimate_tokens
from ..runs import events as ev
from ..runs.execution.budget import Budget
from ..runs.ownership.lease import Lease
from ..runs.policy import Answer, Call, CallTools, Fail, Move
from ..runs.run import Run
from ..tools.tool import Tool
from . import planning, repeats, tasks
from .answer_stream import AnswerStream
from .context.briefing import Briefing
from .context.conversation import Conversation
from .context.loop_tools import ARGUMENTS, RUN_CODE, own_actions
from .keep_mark import ASK_FOR_MARK, without_mark
from .learning.episodes import keep_words
from .loop_requests import meet
from .run_model import RunModel

if TYPE_CHECKING:
    from .small import Guide

_COMPACTIONS = 2  # tries with less, when the server says that the prompt is too long, before messages are cut
_INPUT_SHARE = 0.6  # of the context
_OVERTAKEN = "It did not run, since you called it before the user had replied. Call it again if it is still wanted."


class ModelPolicy:
    def __init__(
        self,
        lease: Lease,
        budget: Budget,
        model: RunModel,
        tools: Mapping[str, Tool],
        briefing: Briefing,
        stream: AnswerStream | None,
        rules: Sequence[str],
    ) -> None:
        """`rules` are the marks of those that hold now, and so are in its instructions."""
        self._rules = list(rules)
        self._lease, self._budget, self._model, self._tools = lease, budget, model, tools
        self._briefing, self._stream = briefing, stream
        self._conversation: Conversation | None = None

    def next(self, run: Run) -> Move | None:
        if not run.recalled:  # the goal of a named procedure is its description and arguments, not the user's words
            self._lease.note(
                self._briefing.recall(run, None), also=None if run.options.procedure else keep_words(run, run.goal)
            )
        elif not run.tasks:
            self._begin(run)
        elif run.requests:
            return self._take_up(run)
        elif run.reply:
            return self._conclude(run, run.reply.text)
        elif (task := tasks.listed_task(run)) and task.id not in run.recalled:
            self._lease.note(self._briefing.recall(run, task))
        else:
            return self._ask(run)
        return None

    @cached_property
    def _instructions(self) -> str:
        return self._briefing.instructions(self._lease.run)

    def _talk(self, run: Run) -> Conversation:
        room, briefing = self._model.gateway.context_tokens, self._briefing
        if self._conversation is None or self._conversation.context_tokens != room:
            instructions = f"{self._instructions}\n{ASK_FOR_MARK}" if run.remembers else self._instructions
            self._conversation = Conversation(instructions, briefing.earlier, run, room, briefing.gone)
        return self._conversation

    def _begin(self, run: Run) -> None:
        if not run.options.plan or run.steps:
            self._lease.note(tasks.whole_goal(run))
            return
        said = [message.text for message in self._talk(run).messages(run) if message.type in ("human", "ai")]
        tools = [] if self._model.is_small else [f"Your tools: {', '.join(self._shown(run)) or 'none'}"]
        planning.plan(self._lease, self._model, self._instructions, "\n\n".join(filter(None, [*tools, *said])))

    def _ask(self, run: Run) -> Fail | None:
        room = int(_INPUT_SHARE * self._model.gateway.context_tokens)
        if (tokens := estimate_tokens(compact(run.input))) > room:  # a cut input could lead to a wrong change
            return Fail(f"The input has about {tokens:,} tokens, and this model has room for {room:,}.")
        try:
            turn = self._guided_turn(run) if self._model.is_small else self._turn(run)
        except (ReplyError, ContextError) as error:
            return Fail(str(error))
        if isinstance(turn, Fail):
            return turn
        if turn.calls and self._stream:
            self._stream.retract()
        requests = [ev.Request(id=call.id, tool=call.name, args=call.args) for call in turn.calls]
        self._lease.note(
            ev.Replied(
                text=without_mark(turn.text),
                requests=requests,
                message=message_to_dict(turn.message),
                rules=self._rules,
            )
        )
        return None

    @cached_property
    def _guide(self) -> "Guide":
        from .small import Guide

        return Guide(self._model, self._tools, self._briefing, self._lease.run)

    def _guided_turn(self, run: Run) -> Turn | Fail:
        stream = None if tasks.listed_task(run) else self._stream
        return self._guide.take_turn(run, [*_offer_actions(run), *self._tool_actions(run)], stream)

    def _turn(self, run: Run, tries_left: int = _COMPACTIONS) -> Turn:
        conversation, options = self._talk(run), self._model.options()
        actions = self._actions(run, conversation)
        if compacted := conversation.compact(run, estimate_tokens(compact([a.parameters for a in actions]))):
            self._lease.note(compacted)
            actions = self._actions(run, conversation)
        stream = None if run.options.plan and tasks.listed_task(run) else self._stream
        if stream:
            stream.retract()
            options["on_restart"] = stream.retract
        options["never_cut"] = tries_left > 0
        try:
            return self._model.gateway.turn(
                conversation.messages(run),
                actions,
                unlisted=[*self._tools, *ARGUMENTS, *_offers(run)],
                on_text=stream.write if stream else None,
                **options,
            )
        except ContextError:
            if not tries_left:
                raise
            return self._turn(run, tries_left - 1)

    def _shown(self, run: Run) -> list[str]:
        first = next(iter(run.recalled.values())).tools
        names = dict.fromkeys([*first, *(name for event in run.handled for name in event.tools)])
        return [name for name in names if name in self._tools]

    def _tool_actions(self, run: Run) -> list[Action]:
        shown = [self._tools[name] for name in self._shown(run)]
        return [
            Action(
                tool.name,
                cleandoc(self._briefing.description(tool, run)),
                tool.lean_parameters,
                read_only=tool.read_only,
            )
            for tool in shown
        ]

    def _actions(self, run: Run, conversation: Conversation) -> list[Action]:
        """The offers come last, since they differ most from goal to goal, and all before them can be cached."""
        conversation.messages(run)
        first = next(iter(run.recalled.values())).tools
        own = own_actions(
            [name for name in self._tools if name not in first],
            has_references=conversation.has_references,
            runs_code=self._briefing.runs_code,
        )
        own = [action for action in own if action.name not in self._tools]
        return [*self._tool_actions(run), *own, *_offer_actions(run)]

    def _take_up(self, run: Run) -> Move | None:
        """The model's requests, in its order: as many tool calls as stand together, or one for the loop itself."""
        request = run.requests[0]
        if self._is_overtaken(run, request):
            self._lease.note(run.response_to(request, "invalid", _OVERTAKEN))
            return None
        if offer := _offers(run).get(request.tool):
            self._budget.require_step()
            self._briefing.offering.take(self._lease, offer, request)
            return None
        if (
            request.tool not in self._tools
            and request.tool in ARGUMENTS
            and (request.tool != RUN_CODE or self._briefing.runs_code)
        ):
            self._budget.require_step()
            return meet(request, self._lease, self._talk(run), self._briefing)
        if objection := self._objection(run, request):
            self._budget.require_step()
            if repeats.is_hopeless(run, request):
                return Fail(f"It kept repeating the same call of {request.tool}.")
            self._lease.note(run.response_to(request, "repeat", objection))
            return None
        together = [request]
        for other in run.requests[1:]:
            if not self._is_plain_call(run, other) or repeats.is_among(self._tools[other.tool], other.args, together):
                break
            together.append(other)
        return CallTools([Call(each.tool, each.args, each.id) for each in together])

    def _is_plain_call(self, run: Run, request: ev.Request) -> bool:
        return request.tool in self._tools and not (self._is_overtaken(run, request) or self._objection(run, request))

    def _is_overtaken(self, run: Run, request: ev.Request) -> bool:
        """Whether it is a change that the model asked for beside a question, which the user has answered since."""
        called = self._tools.get(request.tool) or _offers(run).get(request.tool)
        last_word = next(event for event in reversed(run.events) if isinstance(event, ev.Replied | ev.UserReplied))
        may_change = not called.read_only if called else request.tool == RUN_CODE
        return may_change and isinstance(last_word, ev.UserReplied)

    def _objection(self, run: Run, request: ev.Request) -> str | None:
        tool = self._tools.get(request.tool)
        return repeats.objection(run, tool, request.args) if tool else None

    def _conclude(self, run: Run, text: str) -> Move | None:
        if stale := self._briefing.stale_call(run, text):
            return CallTools([stale], "A remembered value may have changed, so the tool runs again.")
        if run.options.plan and tasks.listed_task(run):
            planning.review(self._lease, self._model, self._instructions, text)
            if self._lease.run.task:
                self._budget.require_step()
            return None
        return Answer(text)


def _offer_actions(run: Run) -> list[Action]:
    """Having a program written can only be the first move."""
    has_moved = any(isinstance(event, ev.Replied) for event in run.events)
    offers = [offer for offer in _offers(run).values() if offer.procedure or not has_moved]
    return [Action(offer.name, offer.description, offer.parameters, read_only=offer.read_only) for offer in offers]


def _offers(run: Run) -> dict[str, ev.Offer]:
    return {offer.name: offer for offer in next(iter(run.recalled.values())).offers if offer.name not in ARGUMENTS}
