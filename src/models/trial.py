"""Trying a real tool call, to tell the user whether a model works and what to set."""

import secrets
from contextlib import suppress

from ..errors import ProviderError
from ..settings import Settings
from .errors import ReplyError
from .gateway import Gateway
from .request import Action, Options, Protocol

_LOCKER = Action(
    "get_locker_code",
    "The code of a locker.",
    {"type": "object", "properties": {"locker": {"type": "integer"}}, "required": ["locker"]},
    read_only=True,
)
_GOAL = "What is the code of locker 17? Use the tool."
_WAYS: dict[Protocol, str] = {"tools": "native tool calls", "schema": "a JSON schema", "prompt": "the prompt alone"}


def try_tool_call(model: str, settings: Settings) -> str:
    """What was found, if the model works as it is set up. Otherwise an error, which says what does work."""
    gateway = Gateway(model, settings)
    first = gateway.profile.protocols[0]
    if (problem := _problem(gateway)) is None:
        return _report(gateway)
    for protocol in (protocol for protocol in _WAYS if protocol != first):
        changed = settings.model_copy(update={"chat": settings.chat.model_copy(update={"protocol": protocol})})
        with suppress(ProviderError):  # the server does not take this way at all
            if _problem(Gateway(model, changed)) is None:
                raise ReplyError(
                    f"With {_WAYS[first]}, {problem}. With {_WAYS[protocol]} it works. Set chat.protocol: {protocol}"
                )
    raise ReplyError(f"With {_WAYS[first]}, {problem}, and no other way works. Use another model.")


def _problem(gateway: Gateway) -> str | None:
    """The model must call a tool, and then answer with what only the tool could know."""
    from langchain_core.messages import HumanMessage, ToolMessage

    code, asked = str(1000 + secrets.randbelow(9000)), [HumanMessage(_GOAL)]
    options: Options = {"temperature": 0}
    try:
        turn = gateway.turn(asked, [_LOCKER], **options)
        if not turn.calls:
            return "it called no tool"
        results = [ToolMessage(f'{{"code":"{code}"}}', tool_call_id=call.id) for call in turn.calls]
        answer = gateway.turn([*asked, turn.message, *results], [_LOCKER], on_text=_ignore, **options)
    except ReplyError as error:
        return f"it failed ({str(error).rstrip('.')})"
    return None if code in answer.text else "it did not answer with the tool's result"


def _ignore(text: str) -> None:
    """Streaming is tried too."""


def _report(gateway: Gateway) -> str:
    from .sending.workarounds import first_protocol

    profile, needed = gateway.profile, gateway.load().workarounds.names()
    protocol = first_protocol(profile.protocols, needed)
    notes = [f"It works, through {_WAYS[protocol]}."]
    if protocol != profile.protocols[0]:
        notes.append(f"The server refuses {_WAYS[profile.protocols[0]]}: set chat.protocol: {protocol} to skip trying.")
    elif needed:
        notes.append(f"The server needed workarounds ({', '.join(needed)}), which are found in each run.")
    if "reasoning_off" in needed:
        notes.append("To let it reason while it has tools, set chat.responses_api: true.")
    taken = f"small: {profile.small}, sees_images: {profile.sees_images}".lower()
    return " ".join([*notes, f"Taken as context_tokens: {profile.context_tokens}, {taken}; chat.* changes these."])
