"""Procedures inside another agent. Their calls go out as tool calls, so the host runs them under its own approvals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, HumanMessage, ToolMessage
from pydantic import BaseModel, JsonValue

from ..errors import InputError
from ..formats.text import digest, storable
from ..memory.records import new_id
from ..memory.store.store import Store
from ..models.gateway import Gateway
from ..models.request import new_call_id
from ..procedures.runtime.asking import Model
from ..procedures.runtime.host import CallFailedError, Finished, ModelQuestion, ToolRequest, UserQuestion
from ..procedures.runtime.linking import Links, link
from ..procedures.runtime.sandbox import SECONDS
from ..procedures.runtime.testing import recorded_call
from ..procedures.source.edits import is_same_code
from ..procedures.starting import Pinned
from ..procedures.store.figures import Entry
from ..procedures.store.library import Library, best_route
from ..procedures.store.procedure import Procedure, signature
from ..procedures.store.recording import Recording
from ..procedures.trust.gate import Gate
from ..procedures.trust.review import FOLLOW_UP
from ..procedures.writing.learning import learn_from_model
from ..settings.secrets import conceal, redact, require_revealable, reveal
from ..system import clock
from ..tools.tool import Tool
from .receipts import PROCEDURE_MARK, HostCall, calls_in, is_by_procedure


class _Progress(BaseModel):
    """Carried by each message that a procedure writes, since the host's messages are its only journal."""

    procedure: str
    pinned: Pinned
    replies: dict[str, JsonValue] = {}


def procedure_reply(
    store: Store,
    earlier: Sequence[BaseMessage],
    turn: Sequence[BaseMessage],
    tools: Mapping[str, Tool],
    gateway: Gateway,
    *,
    counts: bool,
) -> AIMessage | str | None:
    """A trusted procedure's next message, or why it hands over. None if this turn is the model's."""
    library, written = Library(store), [message for message in turn if isinstance(message, AIMessage)]
    if not turn or not all(map(is_by_procedure, written)):
        return None
    if written:
        progress = _Progress.model_validate(written[-1].response_metadata[PROCEDURE_MARK])
        procedure = next(iter(library.with_ids([progress.procedure])), None)
    elif len(turn) == 1 and (found := _route(library, turn[0].text, tools)):
        procedure, progress = found
    else:
        return None
    if procedure is None or not is_same_code(procedure.source, progress.pinned.source):
        return "it has been changed meanwhile"
    links = link(procedure.program, tools, library)
    # Without the caller's callbacks, or a judgment would appear in its stream of messages.
    model = Model(gateway, lambda: {"config": {"callbacks": [], "tags": ["nostream"]}})
    gate = Gate(library, model, {}, procedure.id, progress.pinned.sources)  # `_fits` has compared the tools
    is_follow_up = any(isinstance(message, AIMessage) and not is_by_procedure(message) for message in earlier)
    reply = _Hosted(procedure, links, gate, progress, model, is_follow_up, list(calls_in(turn, tools))).next()
    if counts and (isinstance(reply, str) or not reply.tool_calls):
        store.uses.note([procedure.id])
        library.count(Entry(id=procedure.id, runs=1, hand_overs=isinstance(reply, str)))
    return reply


def with_hand_over(messages: Sequence[AnyMessage], reason: str) -> list[AnyMessage]:
    """For the model's next request. The host's own messages stay as they are."""
    *earlier, last = messages
    if isinstance(last, ToolMessage):
        text = f"{last.text}\n\n(A stored procedure made these calls, and stopped: {reason}. Go on from here.)"
        last = last.model_copy(update={"content": text})
    return [*earlier, last]


def learn_procedure(store: Store, turn: Sequence[BaseMessage], tools: Mapping[str, Tool]) -> None:
    """Nobody confirms a host's turn, so only look-ups on which several turns agree become a procedure."""
    made = [each for each in calls_in(turn, tools) if tools[each.call["name"]].is_evidence]
    is_models = not any(map(is_by_procedure, turn)) and all(each.is_as_made for each in made)
    calls = [recorded_call(tools[each.call["name"]], conceal(each.call["args"]), each.outcome) for each in made]
    if is_models and isinstance(turn[-1], AIMessage) and any(call.ok for call in calls):
        goal, answer = (storable(redact(message.text)).strip() for message in (turn[0], turn[-1]))
        run = f"turn-{digest(turn[0].id or new_id(), length=12)}"
        recording = Recording(run=run, goal=goal, now=clock.local_now(), calls=calls, answer=answer)
        if goal and answer and not isinstance(turn[1], HumanMessage):
            learn_from_model(Library(store), recording, tools, None)


def _route(library: Library, goal: str, tools: Mapping[str, Tool]) -> tuple[Procedure, _Progress] | None:
    def can_run(procedure: Procedure) -> bool:
        links = link(procedure.program, tools, library)
        fit = all(_fits(each, links) for each in (procedure, *links.procedures.values()))
        return procedure.trust == "trusted" and fit and not links.missing

    if (found := best_route(goal, library.worded_like(goal), now := clock.local_now(), can_run)) is None:
        return None
    procedure, args = found
    others = {name: other.source for name, other in link(procedure.program, tools, library).procedures.items()}
    pinned = Pinned(source=procedure.source, args=args, now=now, others=others)
    return procedure, _Progress(procedure=procedure.id, pinned=pinned)


def _fits(procedure: Procedure, links: Links) -> bool:
    """A host seldom declares which tools only read, so just their arguments are compared."""
    return all(
        known in (signature(links.tools[name].signature, read_only=reads) for reads in (True, False))
        for name, known in procedure.signatures.items()
        if name in links.tools
    )


class _NewCall(Exception):  # noqa: N818
    """Interrupts the program with the message that asks the host for its next call."""

    def __init__(self, message: AIMessage) -> None:
        self.message = message


@dataclass(frozen=True)
class _Hosted:
    procedure: Procedure
    links: Links
    gate: Gate
    progress: _Progress
    model: Model
    is_follow_up: bool
    made: list[HostCall]
    """The calls of this turn that the program has yet to be given."""

    def next(self) -> AIMessage | str:
        try:
            with self.progress.pinned.execute(SECONDS) as execution:
                ending = execution.run(self)
            if isinstance(ending, Finished):
                return self.gate.why_not(None) or self._message(ending.answer, [])
        except _NewCall as interruption:
            return interruption.message
        except InputError as error:
            return str(error)
        return ending.reason

    def call(self, request: ToolRequest) -> JsonValue:
        if not self.made:
            raise _NewCall(self._call(request))
        made, name = self.made.pop(0), self._tool(request).name
        if (name, reveal(request.args)) != (made.call["name"], made.call["args"]) or not made.is_as_made:
            raise InputError(f"its call of {name} was changed, or was answered in the tool's place")
        if made.outcome.ok:
            value: JsonValue = made.outcome.value
            return value
        if self._reads(request):
            raise CallFailedError(made.outcome.text)
        # A person's refusal looks like any other error, and no `except` may get round that.
        raise InputError(f"its call of {name} did not succeed")

    def ask_model(self, question: ModelQuestion) -> JsonValue:
        if question.key not in self.progress.replies:
            self.progress.replies[question.key] = self.model.answer(question)
        return self.progress.replies[question.key]

    def ask_user(self, question: UserQuestion) -> str:
        raise InputError(f"it needs the user to answer: {question.question}")

    def _call(self, request: ToolRequest) -> AIMessage:
        if not self._reads(request) and (reason := FOLLOW_UP if self.is_follow_up else self.gate.why_not(request)):
            raise InputError(reason)
        require_revealable(request.args)
        call = {"name": self._tool(request).name, "args": reveal(request.args), "id": new_call_id()}
        return self._message("", [call])

    def _tool(self, request: ToolRequest) -> Tool:
        if request.function not in self.links.tools:
            raise InputError(f"the tool {request.function} is not available")
        return self.links.tools[request.function]

    def _reads(self, request: ToolRequest) -> bool:
        tool, caller = self._tool(request), self.links.procedures.get(request.procedure, self.procedure)
        return tool.read_only or caller.signatures.get(request.function) == signature(tool.signature, read_only=True)

    def _message(self, text: str, calls: list[dict[str, object]]) -> AIMessage:
        return AIMessage(
            text, tool_calls=calls, response_metadata={PROCEDURE_MARK: self.progress.model_dump(mode="json")}
        )
