"""One tool as the agent sees it: what it takes, what it may do, and a call that no fault of the tool can break."""

import asyncio
import hashlib
import inspect
import json
import uuid
from collections.abc import AsyncIterator, Mapping
from concurrent.futures import wait
from copy import deepcopy
from functools import cached_property
from typing import Any

from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.tools import BaseTool, ToolException

from ..background import EventLoop, in_thread
from ..errors import InputError, PengenuityError
from ..redaction import reveal
from .arguments import Schema, checked_arguments, parameters_of, without
from .conversion import ALWAYS_ASKS, ASKS_FIRST, MEMORY_TOOL, READ_ONLY, SOURCE
from .injection import Injection
from .outcome import Outcome

_async_tools = EventLoop()


class CutOffError(ToolException):
    """The other side went away in the middle of a call, which may or may not have taken effect."""


class Tool:
    def __init__(self, langchain: BaseTool, timeout: float) -> None:
        labels = langchain.metadata or {}
        self.langchain = langchain
        self.name = langchain.name
        self.description = langchain.description
        self.read_only = labels.get(READ_ONLY) is True
        self.always_asks = bool(labels.get(ALWAYS_ASKS))
        self.asks_first = self.always_asks or bool(labels.get(ASKS_FIRST))
        self.is_evidence = not labels.get(MEMORY_TOOL)
        self.source = str(labels.get(SOURCE, "Python"))
        self._timeout = timeout

    @cached_property
    def parameters(self) -> Schema:
        """The JSON schema of the arguments that a model gives."""
        try:
            return parameters_of(self.langchain)
        except Exception as error:
            raise InputError(f"Cannot read the arguments of the tool {self.name!r}: {describe(error)}") from error

    @cached_property
    def signature(self) -> str:
        """Changes when the arguments do, and not when their wording does."""
        shape = without(self.parameters, "description", "examples")
        return hashlib.sha256(json.dumps(shape, sort_keys=True, default=str).encode()).hexdigest()[:16]

    def check(self, args: Any) -> dict[str, Any]:
        """`args` with the types that the tool takes. Raises InputError, worded for the model."""
        try:
            return checked_arguments(self.langchain, self.parameters, args)
        except InputError as error:
            raise InputError(f"Bad arguments for {self.name}: {error}") from None

    def objection(self, args: Any) -> str | None:
        """What is wrong with `args`, if anything."""
        try:
            self.check(args)
        except InputError as error:
            return str(error)
        return None

    def optional(self, args: Mapping[str, Any]) -> list[str]:
        return [name for name in args if name not in self.parameters.get("required", ())]

    def call(
        self,
        args: Any,
        config: RunnableConfig | None = None,
        *,
        timeout: float | None = None,
        loop: asyncio.AbstractEventLoop | None = None,
    ) -> Outcome:
        """Run the tool, approved or not, for at most `timeout` seconds. Only Ctrl-C raises."""
        try:
            checked = reveal(self.check(args))
        except InputError as error:
            return Outcome.failure(str(error))
        config = ensure_config(config)
        seconds = self._timeout if timeout is None else max(0, min(timeout, self._timeout))
        future = in_thread(lambda: self._run(checked, config, seconds, loop))
        if not wait([future], seconds).done:
            _async_tools.replace_if_blocked()
            return self._cut_off(f"gave no result within {seconds:.3g} seconds")
        match future.exception():
            case None:
                return future.result()
            case CutOffError() as cut_off:
                return self._cut_off(f"was cut off: {cut_off}")
            case failure:
                return Outcome.failure(f"{self.name} failed: {describe(failure)}")

    def _cut_off(self, how: str) -> Outcome:
        doubt = "" if self.read_only else " It may or may not have done its work."
        return Outcome.failure(f"{self.name} {how.rstrip('.')}.{doubt}", unknown=not self.read_only)

    def _run(
        self, args: dict[str, Any], config: RunnableConfig, seconds: float, loop: asyncio.AbstractEventLoop | None
    ) -> Outcome:
        tool, request = self.langchain, self._request(args, config)
        try:
            result = tool.ainvoke(request, config) if _is_async_only(tool) else tool.invoke(request, config)
        except NotImplementedError:
            if type(tool)._arun is BaseTool._arun or hasattr(tool, "coroutine"):
                raise
            result = tool.ainvoke(request, config)  # a subclass that implements only `_arun`
        if inspect.isawaitable(result) or isinstance(result, AsyncIterator):
            future = _async_tools.run(lambda: _settled(result), seconds, loop)
            if future.cancelled():
                raise CutOffError(f"no result within {seconds:.3g} seconds")
            result = future.result()
        try:
            return Outcome.of(result)
        except InputError as error:
            return Outcome.failure(f"{self.name} ran, but {error}.", unknown=not self.read_only)

    def _request(self, args: Mapping[str, Any], config: RunnableConfig) -> dict[str, Any]:
        tool, call_id = self.langchain, uuid.uuid4().hex
        args = {**deepcopy(args), **self._injection.values(config, call_id)}
        # A full tool call turns the result into text, but only it shows an error that the tool handled itself.
        if self._injection.needs_call_id or tool.handle_tool_error or tool.handle_validation_error:
            return {"type": "tool_call", "id": call_id, "name": self.name, "args": args}
        return args

    @cached_property
    def _injection(self) -> Injection:
        return Injection(self.langchain)


def _is_async_only(tool: BaseTool) -> bool:
    return getattr(tool, "func", None) is None and getattr(tool, "coroutine", None) is not None


async def _settled(result: Any) -> Any:
    if inspect.isawaitable(result):
        result = await result
    if not isinstance(result, AsyncIterator):
        return result
    items = []
    async for item in result:
        items.append(item)
        await asyncio.sleep(0)  # lets the time-out end a generator that never waits
    return items


def describe(error: BaseException) -> str:
    """An error of other people's code, in one line."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, SystemExit):
        return f"it tried to exit ({error.code})"
    if isinstance(error, PengenuityError | ToolException):
        return str(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")
