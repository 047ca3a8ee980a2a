"""Memory for an agent from `create_agent`, in one line."""

import logging
import threading
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Annotated, Any, NotRequired

from cachetools import LRUCache
from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ToolCallRequest
from langchain.agents.middleware.types import ExtendedModelResponse, PrivateStateAttr
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from langchain_core.runnables import ensure_config, run_in_executor
from langchain_core.tools import BaseTool
from langgraph.types import Command

from ..errors import InputError
from ..memory.internals import store_of
from ..memory.memory import Memory
from ..models.gateway import Gateway
from ..models.usage import estimate_tokens
from ..tools.toolbox import ToolSet, tool_set
from . import short_list
from .hosted_procedures import procedure_reply, with_hand_over
from .namespaces import Namespaces
from .notes import Note, new_lines, rendered, with_note, without_forgotten
from .receipts import WatchedCall
from .turns import as_said, last_turn, learn_turn, opening, user_messages

logger = logging.getLogger(__name__)

_KEPT = 256  # sets of tools, models, and turns under way
_NOTES_KEPT = 10_000


class _State(AgentState[Any]):
    memory_notes: NotRequired[Annotated[dict[str, Note], PrivateStateAttr]]
    """By the id of the user's message."""
    memory_opening: NotRequired[Annotated[list[BaseMessage], PrivateStateAttr]]
    """How the turn in hand began, since other middleware may take that out of the messages."""


class MemoryMiddleware(AgentMiddleware[Any, Any]):
    """Shows the profile and what bears on each turn, and learns from the turn when the agent has answered.

    Args:
        memory: Where it recalls from and learns to.
        max_tokens: The most that it adds for a turn. Only standing rules may exceed it.
        namespace: A template such as `user/{user_id}`, filled from each call's `context` or `configurable`.
        max_tools: Offer the model only this many tools, chosen from procedural memory. One of them reaches the others.
        learn: With `False`, it only recalls.
        background: Learn in a thread, so that the answer does not wait. `wait()` waits for it.
        model: The model that extracts facts. Default: the agent's own.
    """

    state_schema = _State

    @property
    def name(self) -> str:
        """Not its class's, which Deep Agents gives to a middleware of its own."""
        return f"Pengenuity{type(self).__name__}"

    def __init__(
        self,
        memory: Memory,
        *,
        max_tokens: int = 800,
        namespace: str | None = None,
        max_tools: int | None = None,
        learn: bool = True,
        background: bool = False,
        model: Any = None,
    ) -> None:
        super().__init__()
        if max_tokens < 0 or (max_tools is not None and max_tools < 1):
            raise InputError("max_tokens must not be negative, and max_tools must be at least 1.")
        self._namespaces = Namespaces(memory, namespace)
        self._max_tokens, self._max_tools, self._learn, self._model = max_tokens, max_tools, learn, model
        self._tools: LRUCache[object, ToolSet] = LRUCache(_KEPT)
        self._gateways: LRUCache[object, Gateway] = LRUCache(_KEPT)
        self._setups: LRUCache[object, tuple[ToolSet, Gateway]] = LRUCache(_KEPT)
        self._notes: LRUCache[object, Note] = LRUCache(_NOTES_KEPT)
        self._lock = threading.Lock()
        self._learner = ThreadPoolExecutor(1, "pengenuity-learning") if background else None
        self._failure: BaseException | None = None
        store_of(memory).backend.before_close.append(self._finish)

    def before_agent(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        """Keeps the user's words for learning."""
        return {"memory_opening": opening(state["messages"])} if self._learn else None

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        """Notes in a result's metadata whether the call ran as it was made, which procedures rely on."""
        watched = WatchedCall(request)
        return watched.with_receipt(handler(watched.request))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        """As `wrap_tool_call`."""
        watched = WatchedCall(request)
        return watched.with_receipt(await handler(watched.request))

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Any]) -> Any:
        """Adds memories to the request. They never enter the agent's messages, so they are not stored again."""
        if isinstance(reply := self._by_procedure(request), AIMessage):
            return reply
        shown, keeping = self._with_memory(request, reply)
        return self._response(request, handler(shown), keeping)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[Any]]
    ) -> Any:
        """As `wrap_model_call`."""
        if isinstance(reply := await run_in_executor(None, self._by_procedure, request), AIMessage):
            return reply
        shown, keeping = await run_in_executor(None, self._with_memory, request, reply)
        return self._response(request, await handler(shown), keeping)

    def after_agent(self, state: Any, runtime: Any) -> None:
        """Learns from the turn that has just ended."""
        if not self._learn:
            return
        config, messages = ensure_config(), as_said(state["messages"], state.get("memory_opening", ()))
        memory, thread = self._namespaces.memory_for(config, runtime.context), config["configurable"].get("thread_id")
        with self._lock:
            setup = self._setups.pop(_turn_key(memory, state), None)
        tools, gateway = setup or (tool_set((), memory), self._model and Gateway.of(store_of(memory), self._model))
        work = (store_of(memory), messages, tools, gateway, str(thread)[:500] if thread else None)
        if self._learner:
            self._learner.submit(learn_turn, *work).add_done_callback(self._note_failure)
        else:
            learn_turn(*work)

    async def aafter_agent(self, state: Any, runtime: Any) -> None:
        """As `after_agent`."""
        await run_in_executor(None, self.after_agent, state, runtime)

    def wait(self) -> None:
        """Wait until background learning is done, and raise its error if it had one. Closing the memory waits too."""
        self._finish()
        failure, self._failure = self._failure, None
        if failure:
            raise failure

    def _finish(self) -> None:
        if self._learner:
            self._learner.submit(lambda: None).result()

    def _note_failure(self, future: Future[None]) -> None:
        if error := future.exception():
            logger.error("Learning in the background failed: %s", error)
            self._failure = error

    def _response(self, request: ModelRequest[Any], given: Any, keeping: Command[Any]) -> ExtendedModelResponse[Any]:
        return ExtendedModelResponse(short_list.with_real_calls(given, request) if self._max_tools else given, keeping)

    def _by_procedure(self, request: ModelRequest[Any]) -> AIMessage | str | None:
        if request.response_format:
            return None
        memory = self._namespaces.memory_for(ensure_config(), getattr(request.runtime, "context", None))
        tools, gateway = self._setup(memory, request)
        turn = last_turn(request.messages)
        earlier = request.messages[: -len(turn)]
        return procedure_reply(store_of(memory), earlier, turn, tools, gateway, counts=self._learn)

    def _with_memory(self, request: ModelRequest[Any], hand_over: str | None) -> tuple[ModelRequest[Any], Command[Any]]:
        memory = self._namespaces.memory_for(ensure_config(), getattr(request.runtime, "context", None))
        (tools, _), notes = self._setup(memory, request), self._earlier_notes(memory, request)
        notes = without_forgotten(store_of(memory), notes)
        turns = list(user_messages(request.messages))
        if turns and turns[-1][0] not in notes:
            notes[turns[-1][0]] = self._new_note(memory, request.messages, tools, list(notes.values()))
        with self._lock:  # for callers with no checkpointer, who send the whole conversation each time
            for id, mark in turns:
                for key in (id, mark) if id in notes else ():
                    self._notes[memory.namespace, key] = notes[id]
        request = _shown(request, notes)
        request = request.override(messages=with_hand_over(request.messages, hand_over)) if hand_over else request
        return request, Command(update={"memory_notes": notes})

    def _earlier_notes(self, memory: Memory, request: ModelRequest[Any]) -> dict[str, Note]:
        stored: Any = request.state.get("memory_notes") or {}
        turns, found = list(user_messages(request.messages)), {}
        with self._lock:
            for id, mark in turns:
                is_new = id == turns[-1][0] and isinstance(request.messages[-1], HumanMessage)
                known = self._notes.get((memory.namespace, id)) or self._notes.get((memory.namespace, mark))
                if (note := stored.get(id) or (None if is_new else known)) and note["namespace"] == memory.namespace:
                    found[id] = note
        return found

    def _new_note(self, memory: Memory, messages: Sequence[BaseMessage], tools: ToolSet, earlier: list[Note]) -> Note:
        turn = last_turn(messages) or messages  # only its summary is left
        task = "\n".join(message.text for message in turn if isinstance(message, HumanMessage))
        best = tools.rank(task, self._max_tools) if self._max_tools and len(tools) > self._max_tools else []
        listed = (earlier[-1]["tools"] if earlier else None) or short_list.listed_of(best) or None
        known = {*(listed or ()), *(line["id"] for note in earlier for line in note["more_tools"])}
        more = [short_list.description(tools[name]) for name in best if name not in known]
        room = self._max_tokens - min(estimate_tokens(rendered(more)), self._max_tokens // 2)
        lines = new_lines(store_of(memory), task, room, earlier, (message.text for message in messages))
        is_first = not any(isinstance(message, HumanMessage) for message in messages[: -len(turn)])
        return Note(namespace=memory.namespace, lines=lines, is_first=is_first, tools=listed, more_tools=more)

    def _setup(self, memory: Memory, request: ModelRequest[Any]) -> tuple[ToolSet, Gateway]:
        """Notes what this turn's calls are made with, which learning needs afterwards."""
        given, model = [tool for tool in request.tools if isinstance(tool, BaseTool)], self._model or request.model
        key = (memory.namespace, *((tool.name, tool.description) for tool in given))
        with self._lock:
            if key not in self._tools:
                self._tools[key] = tool_set(given, memory)
            if (asker := (memory.namespace, id(model))) not in self._gateways:
                self._gateways[asker] = Gateway.of(store_of(memory), model)
            tools, gateway = self._tools[key], self._gateways[asker]
            self._setups[_turn_key(memory, request.state)] = tools, gateway
        return tools, gateway


def _shown(request: ModelRequest[Any], notes: dict[str, Note]) -> ModelRequest[Any]:
    system, ids = request.system_message, (id for id, _ in user_messages(request.messages))
    messages = []
    for message in request.messages:
        note = notes.get(next(ids)) if isinstance(message, HumanMessage) else None
        if note and note["is_first"] and (note["lines"] or note["more_tools"]):
            system = with_note(system or SystemMessage(""), note)
        messages.append(with_note(message, note) if note and not note["is_first"] else message)
    listed = next((note["tools"] for note in reversed(notes.values())), None)
    request = request.override(system_message=system, messages=messages)
    return short_list.without(request, short_list.unlisted(request, listed))


def _turn_key(memory: Memory, state: Any) -> object:
    words = last_turn(state.get("memory_opening") or state["messages"])
    return memory.namespace, next((message.id for message in words), None)
