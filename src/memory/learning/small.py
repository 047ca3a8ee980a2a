"""The simpler request for a small model. It sees no known facts, so it can neither end nor forget one."""

import re
from typing import Any

from langchain_core.messages import HumanMessage, SystemMessage

from ...models.gateway import Gateway
from ...models.request import Options
from ...text import shorten
from ..profile import USER
from .reading import Finding, Reading

_INSTRUCTIONS = """Write down the facts that the text states, each as one short sentence with its names and numbers.
Call the speaker "The user". A question or a request is not a fact. If there is no fact, give an empty list."""
_SENTENCES = {"type": "array", "items": {"type": "string", "maxLength": 200}, "maxItems": 3}
_SCHEMA = {"type": "object", "properties": {"facts": _SENTENCES}, "required": ["facts"]}
_SOURCE_CHARS = 700
_QUESTION = re.compile(r"(?:^|(?<=[.!?。？]))[^.!?。？]*[?？]")
_FIRST_PERSON = re.compile(r"(?:the )?user\b|i\b|my\b", re.I)
_JSON_AS_PROSE: list[tuple[str, Any]] = [
    (r'^[\w-]+\(\{"(?:query|q)":.*?\) gave: ', ""),
    (r'^[\w-]+\(\{(".*?)\}\) gave:(?= [\[{])', r"Where \1:"),
    (r'"([\w-]+)": ?', lambda match: f"the {match[1].replace('_', ' ')} is "),
    (r'[{}"]', ""),
]


def findings(gateway: Gateway, reading: Reading, instructions: str, options: Options) -> list[Finding]:
    said = (_QUESTION.sub("", shorten(message.text, _SOURCE_CHARS)).strip() for message in reading.messages)
    texts = [f"The user said: {words}" for words in said if words]
    texts += [_as_prose(call.text)[: _SOURCE_CHARS // len(reading.calls)] for call in reading.calls]
    if not texts:
        return []
    messages = [SystemMessage(f"{_INSTRUCTIONS}\n{instructions}".strip()), HumanMessage("\n".join(texts))]
    sentences = gateway.ask(messages, _SCHEMA, **options)["facts"]
    return [Finding(text=text, about=USER if _FIRST_PERSON.match(text) else "") for text in sentences]


def _as_prose(text: str) -> str:
    """Shown JSON, a small model copies pieces of it instead of writing sentences."""
    for pattern, plain in _JSON_AS_PROSE:
        text = re.sub(pattern, plain, text)
    return text
