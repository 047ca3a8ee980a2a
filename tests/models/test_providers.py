"""Each provider's real client, against a stand-in that refuses what the service refuses."""

import json
import os
import sys

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, message_to_dict, messages_from_dict
from pydantic import BaseModel

from pengenuity import Agent, AgentTool, InputError, Memory
from pengenuity.models.errors import AccountError
from pengenuity.models.gateway import Gateway
from pengenuity.models.request import Action
from pengenuity.models.spec import PROVIDER_PREFIXES
from pengenuity.settings import load_settings
from tests.support import providers
from tests.support.providers import CACHED, KEY, SERVICES, THOUGHT

ASK = [HumanMessage("How many pens and inks are there?")]
STOCK = [Action("shop.stock", "Count.", {"type": "object", "properties": {"item": {"type": "string"}}})]
ANSWER = "We have 3 pens and 4 inks."
each_service = pytest.mark.parametrize("kind", SERVICES, ids=lambda kind: kind.__name__)


def counting(tool):
    return lambda results: ANSWER if results else [(tool, {"item": "pen"}), (tool, {"item": "ink"})]


@pytest.fixture
def start(monkeypatch, server):
    started, dead_end = [], server  # a client that overlooked the stand-in's address would get no further
    for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "GEMINI_", "AZURE_", "OLLAMA_"))]:
        monkeypatch.delenv(name)
    for name, value in {"https_proxy": dead_end.url.removesuffix("/v1"), "no_proxy": "127.0.0.1"}.items():
        monkeypatch.setenv(name, value)
        monkeypatch.setenv(name.upper(), value)

    def start(kind, moves=None):
        started.append(service := kind(moves or counting("shop.stock")))
        for name, value in (service.env | {"OPENAI_API_MODEL": service.model}).items():
            monkeypatch.setenv(name, value)
        return service

    yield start
    for service in started:
        service.close()


def gateway(model=None):
    return Gateway(model, load_settings({}))


def journaled(turn):
    [message] = messages_from_dict(json.loads(json.dumps([message_to_dict(turn.message)])))
    return [message, *(ToolMessage("3", tool_call_id=call.id) for call in turn.calls)]


@each_service
def test_a_goal_with_parallel_calls_streaming_a_rate_limit_and_an_overflow(start, kind):
    service, counted = start(kind, counting("stock")), []
    service.faults, service.limit = ["rate"], 12_000

    def stock(item: str):
        counted.append(item)
        return f"{item} on the shelf\n" * 5000

    with Memory(embeddings="none") as memory:
        agent = Agent(tools=[AgentTool("stock", stock, "Count.", read_only=True)], memory=memory, use_memory=False)
        *events, result = agent.stream(ASK[0].text)
    tokens = [event.text for event in events if event.type == "token"]
    assert (result.status, result.answer, sorted(counted)) == ("completed", ANSWER, ["ink", "pen"])
    assert ("".join(tokens), len(tokens) > 2) == (ANSWER, True)
    assert result.usage.model_calls == service.count
    # Shortening changes what Claude's thinking was signed for, which costs one more request.
    assert len(service.refused) <= (kind is providers.Anthropic)
    assert set(service.met) == {"rate", "overflow"} & service.errors.keys()


@each_service
@pytest.mark.parametrize("on_text", [None, lambda text: None], ids=["whole", "streamed"])
def test_reasoning_goes_back_and_cached_tokens_are_counted(start, kind, on_text):
    service, model, usages = start(kind), gateway(), []
    options = {"on_text": on_text, "on_usage": usages.append, "temperature": 0, "seed": 1}
    first = model.turn(ASK, STOCK, **options)
    assert [(call.name, call.args["item"]) for call in first.calls] == [("shop.stock", "pen"), ("shop.stock", "ink")]
    assert model.turn([*ASK, *journaled(first)], STOCK, **options).text == ANSWER
    assert (service.refused, service.count, first.text) == ([], 2, "")
    assert (usages[1].input_tokens, usages[1].cached_tokens) == (100, CACHED * service.reports_cache)
    sent_back = {providers.Anthropic: THOUGHT, providers.Gemini: "c2lnbmVk"}.get(kind, "ink")
    assert sent_back in json.dumps(service.requests[1])


@each_service
def test_calls_that_no_model_made_are_accepted(start, kind):
    service = start(kind)
    made = AIMessage("", tool_calls=[{"id": "step00001", "name": "shop.stock", "args": {"item": "pen"}}])
    assert gateway().turn([*ASK, made, ToolMessage("3", tool_call_id="step00001")], STOCK).text == ANSWER
    assert service.refused == []


@each_service
def test_an_object_takes_one_request(start, kind):
    class Count(BaseModel):
        pens: int

    service = start(kind, lambda results: '{"pens": 3}')
    assert gateway().ask(ASK, Count, max_tokens=50, temperature=0) == Count(pens=3)
    assert (service.refused, service.count) == ([], 1)


@each_service
@pytest.mark.parametrize("fault", ["key", "quota"])
def test_a_wrong_key_or_a_spent_quota_gets_one_request(start, monkeypatch, kind, fault):
    service = start(kind)
    if fault == "key":
        monkeypatch.setenv(service.key_variable, "another-key-0042")
    else:
        service.faults = [fault]
    with pytest.raises(AccountError, match=f"Check {service.key_variable}" if fault == "key" else "billing"):
        gateway().turn(ASK, STOCK)
    assert service.count == 1


@each_service
def test_a_reply_that_broke_off_is_started_again(start, kind):
    service, shown = start(kind, lambda results: ANSWER), []
    service.faults = ["broken"]
    turn = gateway().turn(ASK, STOCK, on_text=shown.append, on_restart=shown.clear)
    assert (turn.text, "".join(shown), service.count) == (ANSWER, ANSWER, 2)


def test_claude_goes_on_when_folding_has_made_its_thinking_invalid(start):
    service, model = start(providers.Anthropic), gateway()
    changed = [HumanMessage("How many, in short?"), *journaled(model.turn(ASK, STOCK))]
    assert [model.turn(changed, STOCK).text for _ in range(2)] == [ANSWER] * 2
    assert len(service.refused) == 1
    model.turn([*ASK, *journaled(model.turn(ASK, STOCK))], STOCK)
    assert THOUGHT in json.dumps(service.requests[-1])


def test_openrouters_client_does_not_retry_by_itself(start):
    service, usages = start(providers.OpenRouter), []
    service.faults = ["down"]
    gateway().turn(ASK, STOCK, on_usage=usages.append)
    assert len(usages) == service.count == 2


@pytest.mark.parametrize(
    "level", [{"type": "integer", "enum": [1, 2]}, {"type": "array", "items": {"type": "integer", "enum": [1, 2]}}]
)
def test_gemini_is_told_of_choices_that_are_numbers(start, level):
    service = start(providers.Gemini, lambda results: [("rank", {"level": 2})])
    rank = Action("rank", "Rank.", {"type": "object", "properties": {"level": level}})
    assert gateway().turn(ASK, [rank]).calls[0].args == {"level": 2}
    assert "One of [1,2]" in json.dumps(service.requests[0])


def test_ollama_gets_the_settings(start, configure):
    service = start(providers.Ollama, lambda results: ANSWER)
    configure(chat={"context_tokens": 2000, "max_output_tokens": 300})
    gateway().turn([HumanMessage("word " * 9000)], STOCK)
    assert (service.requests[0]["options"], service.refused) == ({"num_ctx": 2000, "num_predict": 300}, [])


@pytest.mark.parametrize("kind", [providers.OpenAI, providers.OpenAIResponses, providers.Vllm])
def test_a_users_own_chat_openai(start, kind):
    from langchain_openai import ChatOpenAI

    service = start(kind)
    sealed = {"include": ["reasoning.encrypted_content"]} if kind is providers.OpenAIResponses else {}
    model = gateway(ChatOpenAI(model=service.model, base_url=service.url, api_key=KEY, **sealed))
    first = model.turn(ASK, STOCK, on_text=print)
    assert model.turn([*ASK, *journaled(first)], STOCK).text == ANSWER
    service.moves = lambda results: '{"pens": 3}'
    assert model.ask(ASK, {"type": "object", "properties": {"pens": {"type": "integer"}}}, max_tokens=9) == {"pens": 3}
    assert (service.refused, service.count) == ([], 3)


def test_a_missing_package_names_its_extra(monkeypatch):
    from langchain.chat_models import base

    base._get_chat_model_creator.cache_clear()
    monkeypatch.setitem(sys.modules, "langchain_anthropic", None)
    with pytest.raises(InputError, match=r"pip install .*\[anthropic\]"):
        gateway("anthropic:claude-opus-5-6").validate()


def test_every_prefix_of_langchains_is_known():
    from langchain.chat_models import base

    assert set(base._BUILTIN_PROVIDERS) == PROVIDER_PREFIXES
