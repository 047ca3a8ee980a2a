"""How a reply ended. An ending that is not known to be good is not taken for one."""

import re
from enum import Enum

from langchain_core.messages import AIMessage

_FIELDS = ("finish_reason", "stop_reason", "done_reason", "stopReason", "normalized_finish_reason")


class Ending(Enum):
    """Each with the providers' words for it."""

    WHOLE = (
        "stop|stop_sequence|stop_token|stopped|end|end_turn|eos|eos_token|eot|normal|completed?|finished|none|null"
        "|tool_calls?|tool_use|function_call"
    )
    CUT = "length|max_tokens|max_output_tokens|model_length"
    OUT_OF_CONTEXT = "model_context_window_exceeded"
    WITHHELD = (
        "content_filter|content_filtered|refusal|sensitive|guardrail_intervened"
        "|safety|recitation|blocklist|prohibited_content|spii"
    )
    BROKEN = ".+"


def stated_ending(reply: AIMessage) -> str:
    """The provider's own word. One that gives none cannot be doubted."""
    metadata = reply.response_metadata
    if metadata.get("object") == "response":  # OpenAI's Responses API
        return str((metadata.get("incomplete_details") or {}).get("reason") or metadata.get("status") or "none")
    return str(next(filter(None, map(metadata.get, _FIELDS)), "none")).lower()


def ending_of(reply: AIMessage) -> Ending:
    if reply.additional_kwargs.get("refusal") or reply.response_metadata.get("normalized_finish_reason") == "refusal":
        return Ending.WITHHELD
    word = stated_ending(reply)[:100]
    # A word that two chunks of a stream both carry arrives doubled.
    return next(ending for ending in Ending if re.fullmatch(rf"({ending.value})\1*", word, re.S))
