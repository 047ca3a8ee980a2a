"""Proof that a host agent's call ran as it was made, and what it returned.

The host's messages prove neither: a reviewer may edit a call or answer in its place, and a result is only a text.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from langchain.agents.middleware import ToolCallRequest
from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage
from pydantic_core import from_json

from ..errors import InputError
from ..settings.secrets import reveal
from ..tools.adapters.witness import Witness
from ..tools.outcome import Outcome
from ..tools.tool import Tool

PROCEDURE_MARK = "pengenuity_procedure"
_RECEIPT = "pengenuity_receipt"


@dataclass(frozen=True)
class HostCall:
    call: ToolCall
    outcome: Outcome
    is_as_made: bool
    """False if it was edited, or something else answered in the tool's place."""


def is_by_procedure(message: BaseMessage) -> bool:
    return PROCEDURE_MARK in message.response_metadata


class WatchedCall:
    """Pass `request` to the host, and what it gives to `with_receipt`."""

    def __init__(self, request: ToolCallRequest) -> None:
        self._witness = Witness(request.tool) if request.tool else None
        self.request = request.override(tool=self._witness.tool) if self._witness else request

    def with_receipt(self, result: Any) -> Any:
        witness = self._witness
        if not (witness and witness.has_returned and isinstance(result, ToolMessage)):
            return result
        written = (message for message in reversed(self.request.state["messages"]) if isinstance(message, AIMessage))
        message = next(written, AIMessage(""))
        ran = (result.tool_call_id, witness.tool.name, witness.given)
        if ran not in [(call["id"], call["name"], call["args"]) for call in message.tool_calls]:
            return result
        receipt: dict[str, Any] = {"is_text": isinstance(witness.value, str)}
        if is_by_procedure(message):  # other middleware may yet shorten the text
            try:
                receipt["value"] = reveal(Outcome.of(witness.value).value)
            except InputError:
                return result
        return result.model_copy(update={"response_metadata": result.response_metadata | {_RECEIPT: receipt}})


def calls_in(turn: Sequence[BaseMessage], tools: Mapping[str, Tool]) -> Iterator[HostCall]:
    asked = {call["id"]: call for message in turn if isinstance(message, AIMessage) for call in message.tool_calls}
    for message in (message for message in turn if isinstance(message, ToolMessage)):
        if (call := asked.get(message.tool_call_id)) and call["name"] in tools:
            receipt = message.response_metadata.get(_RECEIPT)
            try:
                outcome = Outcome.of(_value(message, receipt) if receipt and message.status == "success" else message)
            except InputError as error:
                outcome = Outcome.failure(str(error))
            yield HostCall(call, outcome, is_as_made=bool(receipt) or not outcome.ok)


def _value(message: ToolMessage, receipt: Mapping[str, Any]) -> Any:
    if "value" in receipt:
        return receipt["value"]
    if not receipt["is_text"]:
        with suppress(ValueError):  # the host wrote it with `str`
            return from_json(message.text)
    return message
