"""What to change in a request that a server refuses, and for how long.

A workaround is kept only once it has led to a reply, and never for good. Unless the server said that it never takes
such a thing, it is kept for that conversation alone.
"""

import logging
import time
from collections.abc import Collection, Hashable, Mapping, Sequence
from threading import Lock

from cachetools import TTLCache
from langchain_core.messages import BaseMessage

from ..clients.reasoning import with_blank_reasoning, with_blank_signatures, without_earlier_reasoning
from ..questions.prompting import without_system_role
from ..request import Protocol
from .failures import Cause, Failure

logger = logging.getLogger(__name__)

KEPT_SECONDS = 600.0
_MOST_KEPT = 1024
PARAMETER_OF = {"tools": "tools", "schema": "response_format", "prompt": ""}

_OPTIONS = {
    "temperature": "temperature",
    "seed": "seed|random_seed",
    "reasoning_effort": "reasoning_effort|reasoning",
    "max_tokens": "max_tokens",
    "max_completion_tokens": "max_completion_tokens",
    "cache_control": "cache_control",
    "stream_options": "stream_options|include_usage",
    "stream": "stream|streaming|disconnected",
    "tool_choice": "tool_choice|tool choice(?! requires)",
}
_PROTOCOLS = {
    "response_format": "response_format|response format|json_schema|json_object|grammar",
    "tools": "tools?|functions?|tool_choice|tool-call-parser",
}
_PARAMETERS = _OPTIONS | _PROTOCOLS
"""What a request can do without, in the order of giving up, and the words in which servers refuse each."""
_CHANGES = {
    "no_system_role": "system (role|messages?|instructions?|prompts?)",
    "blank_reasoning": "reasoning_content.{0,60}(passed back|is missing)|missing .?reasoning_content",
    "blank_signature": "missing a .?thought_signature",
    "no_earlier_reasoning": "thinking.{0,2}block|encrypted.content|reasoning_content|reasoning_details|extra_content",
}
_REWRITES = {
    "no_earlier_reasoning": without_earlier_reasoning,
    "blank_reasoning": with_blank_reasoning,
    "blank_signature": with_blank_signatures,
    "no_system_role": without_system_role,
}
_SAME_AGAIN = "same_again"


def first_protocol(protocols: Sequence[Protocol], workarounds: Collection[str]) -> Protocol:
    return next((protocol for protocol in protocols if PARAMETER_OF[protocol] not in workarounds), protocols[-1])


def rewritten(messages: Sequence[BaseMessage], workarounds: Collection[str]) -> Sequence[BaseMessage]:
    for name, rewrite in _REWRITES.items():
        if name in workarounds:
            messages = rewrite(messages)
    return messages


def next_workaround(failure: Failure, sent: Collection[str], taken: Collection[str]) -> tuple[str, bool] | None:
    """What to try after a request with the parameters `sent` failed, and whether other conversations need it too."""
    if failure.cause not in (Cause.REJECTED, Cause.NOT_FOUND, Cause.SERVER, Cause.UNKNOWN):
        return None
    candidates = _CHANGES | {name: words for name, words in _PARAMETERS.items() if name in sent}
    if "tools" in sent and "reasoning_effort" not in sent:
        candidates = {"reasoning_off": "tools with reasoning(_effort)?"} | candidates
    untried = {name: words for name, words in candidates.items() if name not in taken}
    blamed = [name for name, words in untried.items() if failure.blames(words)]
    if failure.cause is Cause.SERVER:  # retrying did not help: a schema breaks the server, or a proxy its streams
        suspects = [name for name in blamed if name in ("stream", *_PROTOCOLS)]
    elif blamed:
        return blamed[0], failure.is_about_the_server or blamed[0] in _OPTIONS
    elif failure.cause is Cause.REJECTED:  # it names nothing: it may pass, or else all that is optional is suspect
        suspects = [_SAME_AGAIN, *(name for name in untried if name in _PARAMETERS)]
    else:
        suspects = []
    return next(((name, False) for name in suspects if name not in taken), None)


class KeptWorkarounds:
    """Threads may share one."""

    def __init__(self) -> None:
        self._kept = TTLCache[tuple[str, Hashable], bool](_MOST_KEPT, KEPT_SECONDS, timer=time.monotonic)
        self._lock = Lock()

    def of(self, conversation: Hashable) -> set[str]:
        with self._lock:
            return {name for name, scope in self._kept if scope in (None, conversation)}

    def names(self) -> list[str]:
        with self._lock:
            return sorted({name for name, _ in self._kept})

    def keep(self, found: Mapping[str, bool], conversation: Hashable, label: str) -> None:
        for name, is_general in found.items():
            if name != _SAME_AGAIN:
                change = f"without `{name}`" if name in _PARAMETERS else f"with {name.replace('_', ' ')}"
                logger.info("The model %s could not answer a request as it was. Going on %s.", label, change)
                with self._lock:
                    self._kept[name, None if is_general else conversation] = True
