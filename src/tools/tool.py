"""One tool as the agent sees it: what it takes, what it may do, and a call that no fault of the tool can break."""

import asyncio
import hashlib
import inspect
import json
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from ..errors import InputError, naming
from ..formats.json_schemas import Schema, without
from ..settings.secrets import require_revealable, reveal
from ..system.background import EventLoop, in_thread, is_done_within
from .arguments import typed_arguments
from .failures import CutOffError, describe
from .outcome import Outcome
from .permission import asks
from .schemas import flattened, lean

if TYPE_CHECKING:
    from langchain_core.runnables import RunnableConfig
    from langchain_core.tools import BaseTool

_async_tools = EventLoop()


class Stamp(NamedTuple):
    target: str
    version: str


class Implementation(Protocol):
    """What stands behind a tool: a Python function, a LangChain tool or a server."""

    def parameters(self) -> Schema:
        """The JSON schema of the arguments that a model gives."""

    def result_schema(self) -> Schema | None:
        """The JSON schema of its results, if it declares one."""

    def problems(self, args: dict[str, Any]) -> list[str]:
        """What is wrong with the values of `args`."""

    def run(self, tool: "Tool", args: dict[str, Any], config: "RunnableConfig | None", prefer_async: bool) -> Any:
        """The result, or something to await for it."""

    def as_langchain(self, tool: "Tool") -> "BaseTool": ...


@dataclass(frozen=True, eq=False)
class Tool:
    name: str
    description: str
    implementation: Implementation
    read_only: bool = False
    asks_first: bool = False
    asks_when: Callable[..., object] | None = None
    """Narrows `asks_first` to some calls."""
    always_asks: bool = False
    """Each call needs an answer of its own: no standing approval covers it."""
    is_evidence: bool = True
    """What a tool reads from the memory is no new evidence."""
    takes_secrets: bool = True
    """False for a tool that sends its arguments to any host that the model names."""
    added_arguments: tuple[str, ...] = ()
    """Optional, and newer than procedures that users have stored. Those still fit, so the signature omits them."""
    source: str = "Python"
    server: str = ""
    """The MCP server or API that carries out its calls."""
    stamp: Callable[[dict[str, Any]], Stamp | None] | None = None
    """The present state of what a call reads or replaces."""
    timeout: float = 120

    @cached_property
    def langchain(self) -> "BaseTool":
        """It costs the import of LangChain, which a replayed goal otherwise does without."""
        return self.implementation.as_langchain(self)

    @cached_property
    def parameters(self) -> Schema:
        """The JSON schema of the arguments that a model gives, with all of them under `properties`."""
        return flattened(self._declared)

    @cached_property
    def lean_parameters(self) -> Schema:
        """The same as a model is sent it, without what says nothing."""
        return lean(self.parameters)

    @cached_property
    def result_schema(self) -> Schema | None:
        return self.implementation.result_schema()

    @cached_property
    def signature(self) -> str:
        """Changes when the arguments do, and not when their wording does."""
        shape = without(self._declared, "description", "examples")
        shape["properties"] = {k: v for k, v in shape["properties"].items() if k not in self.added_arguments}
        return hashlib.sha256(json.dumps(shape, sort_keys=True, default=str).encode()).hexdigest()[:16]

    @cached_property
    def _declared(self) -> Schema:
        try:
            return self.implementation.parameters()
        except Exception as error:
            raise InputError(f"Cannot read the arguments of the tool {self.name!r}: {describe(error)}") from error

    def check(self, args: Any) -> dict[str, Any]:
        """`args` with the types that the tool takes. Raises InputError, worded for the model."""
        parameters = self.parameters
        with naming(f"Bad arguments for {self.name}"):
            typed = typed_arguments(parameters, args)
            if problems := self.implementation.problems(typed):
                raise InputError("; ".join(problems[:5]))
        return typed

    def objection(self, args: Any) -> str | None:
        """What is wrong with `args`, if anything."""
        try:
            self.check(args)
        except InputError as error:
            return str(error)
        return None

    def needs_permission(self, args: dict[str, Any]) -> bool:
        """For arguments that have been checked."""
        if self.asks_when is None or self.always_asks:
            return self.asks_first
        return asks(self.asks_when, self.name, self.parameters, args)

    def optional(self, args: Mapping[str, Any]) -> list[str]:
        return [name for name in args if name not in self.parameters.get("required", ())]

    def call(
        self,
        args: Any,
        config: "RunnableConfig | None" = None,
        *,
        timeout: float | None = None,
        loop: asyncio.AbstractEventLoop | None = None,
    ) -> Outcome:
        """Run the tool, approved or not, for at most `timeout` seconds. Only Ctrl-C raises.

        An async tool runs on `loop`, which must turn in another thread than this.
        """
        try:
            checked = self.check(args)
            require_revealable(checked)
            given = reveal(checked)  # also a copy, which the tool may change
            if given != checked and not self.takes_secrets:
                raise InputError(f"{self.name} is not given secrets. Leave out the [secret-...] part.")
        except InputError as error:
            return Outcome.failure(str(error))
        seconds = self.timeout if timeout is None else max(0, min(timeout, self.timeout))
        future = in_thread(lambda: self._run(given, config, seconds, loop))
        if not is_done_within(future, seconds):
            _async_tools.replace_if_blocked()
            return self._cut_off(f"gave no result within {seconds:.3g} seconds")
        if (failure := future.exception()) is None:
            return future.result()
        if isinstance(failure, CutOffError) or isinstance(failure.__cause__, CutOffError):
            return self._cut_off(f"was cut off: {failure}")
        return Outcome.failure(f"{self.name} failed: {describe(failure)}")

    def _cut_off(self, how: str) -> Outcome:
        doubt = "" if self.read_only else " It may or may not have done its work."
        return Outcome.failure(f"{self.name} {how.rstrip('.')}.{doubt}", unknown=not self.read_only)

    def _run(
        self,
        args: dict[str, Any],
        config: "RunnableConfig | None",
        seconds: float,
        loop: asyncio.AbstractEventLoop | None,
    ) -> Outcome:
        result = self.implementation.run(self, args, config, prefer_async=loop is not None)
        if inspect.isawaitable(result) or isinstance(result, AsyncIterator):
            future = _async_tools.run(lambda: _settled(result), seconds, loop)
            if future.cancelled():
                raise CutOffError(f"it was cancelled, or gave no result within {seconds:.3g} seconds")
            result = future.result()
        try:
            return Outcome.of(result)
        except Exception as error:  # noqa: BLE001  (a generator or a `__str__` is still the tool's own code)
            reason = f"{self.name} ran, but its result cannot be read: {describe(error)}"
            return Outcome.failure(reason, unknown=not self.read_only)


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
