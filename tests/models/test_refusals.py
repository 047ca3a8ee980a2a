"""What the gateway does when a server refuses a request, and for how long it remembers."""

import time

import pytest
from langchain_core.messages import HumanMessage

from pengenuity.errors import ProviderError
from pengenuity.models.errors import ContextError, ReplyError
from tests.models.test_turns import ASK, STOCK, gateway
from tests.support.chat_server import Reply, call, error

OTHER = [HumanMessage("And inks?")]
COUNT = call("shop.stock", item="pen")


def counts(request):
    return Reply(calls=[(request.tools[0], "{}")]) if request.tools else COUNT


def has(request, parameter):
    return request.get(parameter, False) is not False


def refusing(parameter, refusal):
    return lambda request: refusal if has(request, parameter) else counts


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "Provider returned error"),
        error(400, "Failed to call a function. Please adjust your prompt.", "tool_use_failed"),
        error(500, "Internal error in function dispatch"),
    ],
)
def test_a_passing_refusal_changes_nothing(server, refusal):
    server.script(refusal, counts)
    model = gateway()
    assert model.turn(ASK, STOCK, temperature=0).calls
    assert model.turn(ASK, STOCK, temperature=0).calls
    assert server.requests[0] == server.requests[1] == server.requests[2]


@pytest.mark.parametrize("words", ["Bad request", "Invalid schema for function 'shop_stock'"])
def test_a_refusal_that_may_be_about_one_conversation_changes_only_that(server, words):
    server.script(refusing("tools", error(400, words)))
    model = gateway()
    assert model.turn(ASK, STOCK).calls
    server.script(counts)
    for messages in (ASK, OTHER):
        model.turn(messages, STOCK)
    assert [bool(request.tools) for request in server.requests[-2:]] == [False, True]


@pytest.mark.parametrize(
    ("parameter", "refusal"),
    [
        ("tools", error(400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set')),
        ("tools", error(400, "registry.ollama.ai/library/gemma:latest does not support tools")),
        ("tools", error(404, "No endpoints found that support tool use.")),
        ("tools", error(500, "tools param requires --jinja flag")),
        ("temperature", error(400, "'temperature' must be 1 for this model")),
        ("stream_options", error(422, "Extra inputs are not permitted: stream_options")),
        ("stream", error(400, "Your organization must be verified to stream this model.")),
    ],
)
def test_what_a_server_never_takes_is_refused_once_and_tried_again_later(server, monkeypatch, parameter, refusal):
    server.script(refusing(parameter, refusal))
    now, later = time.monotonic, []
    monkeypatch.setattr(time, "monotonic", lambda: now() + sum(later))
    model = gateway()
    for messages in (ASK, OTHER):
        assert model.turn(messages, STOCK, temperature=0, on_text=print).calls
    assert [has(request, parameter) for request in server.requests] == [True, False, False]
    later.append(601)
    model.turn(ASK, STOCK, temperature=0, on_text=print)
    assert has(server.requests[3], parameter)


def test_a_workaround_that_did_not_help_is_not_kept(server):
    server.script(error(400, "temperature and tools are unsupported"))
    model = gateway()
    with pytest.raises(ProviderError, match="unsupported"):
        model.turn(ASK, STOCK, temperature=0)
    server.script(counts)
    model.turn(ASK, STOCK, temperature=0)
    assert server.requests[-1] == server.requests[0]


def test_reasoning_is_switched_off_for_a_deployment_that_cannot_have_it_with_tools(server):
    refusal = error(400, "Function tools with reasoning_effort are not supported. Please use /v1/responses instead.")
    server.script(lambda request: counts if request.get("reasoning_effort") == "none" else refusal)
    assert (bool(gateway().turn(ASK, STOCK).calls), server.count) == (True, 2)


@pytest.mark.parametrize(
    "reply",
    [
        error(403, 'Your input was flagged for "harassment".'),
        error(400, "The response was filtered.", "content_filter"),
        Reply("Well,", finish_reason="refusal"),
    ],
)
def test_one_inputs_refusal_is_not_the_accounts(server, reply):
    server.script(reply)
    with pytest.raises(ReplyError):
        gateway().turn(ASK, STOCK)
    assert server.count == 1


def test_an_ending_that_is_not_known_is_not_a_whole_reply(server):
    server.script(Reply("We have", finish_reason="preempted"))
    with pytest.raises(ProviderError, match=r"broke off \(preempted\)"):
        gateway().turn(ASK, STOCK)


def test_a_request_above_the_limit_for_a_minute_is_cut_to_that_limit(server):
    refusal = error(429, "Request too large on tokens per min (TPM): Limit 3000, Requested 90000.")
    server.script(lambda request: refusal if len(request.text) > 12_000 else "Fine.")
    assert (gateway().turn([HumanMessage("word " * 70_000)], STOCK).text, server.count) == ("Fine.", 2)


def test_an_overflow_that_cutting_cannot_cure_does_not_hold_up_later_prompts(server):
    server.script(error(413, "Payload too large"))
    model = gateway()
    with pytest.raises(ContextError):
        model.turn(ASK, STOCK)
    server.script("Fine.")
    assert (model.turn([HumanMessage("word " * 900)], STOCK, never_cut=True).text, model.context_tokens) == (
        "Fine.",
        32_768,
    )


@pytest.mark.parametrize("on_text", [None, print])
@pytest.mark.parametrize("ending", ["length", "tool_calls"])
def test_arguments_that_were_cut_off_are_never_completed(server, on_text, ending):
    server.script(lambda request: Reply(calls=[(request.tools[0], '{"item": "pe')], finish_reason=ending))
    with pytest.raises(ReplyError):
        gateway().turn(ASK, STOCK, on_text=on_text)


@pytest.mark.parametrize(
    ("script", "code", "said"),
    [
        (lambda request: call("get_locker_code", locker=17), 0, "It works, through native tool calls"),
        (lambda request: "1234" if request.tools else call("get_locker_code"), 1, "Set chat.protocol: schema"),
        (
            lambda request: error(400, "tools are not supported") if request.tools else call("get_locker_code"),
            0,
            "set chat.protocol: schema",
        ),
        (lambda request: "1234", 1, "no other way works"),
        (error(401, "Incorrect key"), 1, "Check OPENAI_API_KEY"),
    ],
)
def test_doctor_tries_a_tool_call_with_a_named_model(cli, server, script, code, said):
    server.script(lambda request: f"It is {request.text[-6:-2]}." if '"code"' in request.text else script)
    assert said in cli("doctor", "--model", "scripted", code=code, env={"AGENT_EMBEDDINGS": "none"}).stdout
