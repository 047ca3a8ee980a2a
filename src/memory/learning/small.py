"""The simpler request for a small model. It sees no known facts, so code alone reads a request to forget one."""

import json
import logging
import re
from collections.abc import Iterator
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from ...formats.text import shorten
from ...models.gateway import Gateway
from ...models.request import Options
from ..language.sentences import FORGETTING, what_to_forget
from ..language.words import content_terms, stem
from ..profile import USER
from .reading import MESSAGE_CHARS, Finding, Reading

logger = logging.getLogger(__name__)

_INSTRUCTIONS = """Write down the facts that the text states, each as one short sentence in its words. \
A request is not a fact."""
_SAID = "The user said: "
# With instructions alone, it finds no fact in most of what people say.
_MESSAGE_EXAMPLES = {
    f"{_SAID}Took up the cello last spring, btw": ["The user took up the cello last spring."],
    f"{_SAID}Send the report to Omar.": [],
    f"{_SAID}My aunt Rosa has two goats. I can't stand olives.": [
        "The user's aunt Rosa has two goats.",
        "The user can't stand olives.",
    ],
}
_CALL_EXAMPLES = {"Where the crate is K9: the weight is 14 kg": ["Crate K9 has a weight of 14 kg."]}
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
    return [*_facts(gateway, reading, instructions, options), *_requests_to_forget(reading)]


def _requests_to_forget(reading: Reading) -> Iterator[Finding]:
    """Each takes the earlier memories that have all the words of its subject."""
    for place, message in enumerate(reading.messages, len(reading.known) + 1):
        for subject in what_to_forget(message.text):
            terms = set(content_terms(subject)) - {stem("please")}
            earlier = ((number, record) for number, record in reading.numbered.items() if number < place)
            meant = [number for number, record in earlier if terms and terms <= set(content_terms(record.text))]
            if not meant:
                logger.warning(
                    "No memory was found to forget. `pengenuity profile` lists them, and `forget` takes one."
                )
            yield Finding(quote=message.text[:MESSAGE_CHARS], kind="forget", replaces=meant)


def _facts(gateway: Gateway, reading: Reading, instructions: str, options: Options) -> list[Finding]:
    texts = (FORGETTING.sub("", shorten(message.text, _SOURCE_CHARS)) for message in reading.messages)
    said = list(filter(None, (_QUESTION.sub("", text).strip() for text in texts)))
    results = [_as_prose(call.text)[: _SOURCE_CHARS // len(reading.calls)] for call in reading.calls]
    if not (said or results):
        return []
    messages: list[BaseMessage] = [SystemMessage(f"{_INSTRUCTIONS}\n{instructions}".strip())]
    for text, facts in ((_MESSAGE_EXAMPLES if said else {}) | (_CALL_EXAMPLES if results else {})).items():
        messages += [HumanMessage(text), AIMessage(json.dumps({"facts": facts}))]
    messages.append(HumanMessage("\n".join([*(_SAID + words for words in said), *results])))
    sentences = gateway.ask(messages, _SCHEMA, **options)["facts"]
    found = [Finding(text=text, about=USER if _FIRST_PERSON.match(text) else "") for text in sentences]
    # It tends to copy a request.
    return [fact for fact in found if fact.about or not any(fact.text.rstrip(".") in words for words in said)]


def _as_prose(text: str) -> str:
    """Shown JSON, a small model copies pieces of it instead of writing sentences."""
    for pattern, plain in _JSON_AS_PROSE:
        text = re.sub(pattern, plain, text)
    return text
