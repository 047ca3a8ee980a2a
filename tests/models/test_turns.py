"""A turn of the model, through the gateway."""

import json
import time
from typing import Literal

import pytest
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import HumanMessage, ToolMessage
from pydantic import BaseModel, Field

from pengenuity.models.errors import ContextError, StoppedError
from pengenuity.models.gateway import Gateway
from pengenuity.models.request import Action
from pengenuity.settings import load_settings
from tests.support.chat_server import Reply, error

ASK = [HumanMessage("How many?")]
STOCK = [Action("shop.stock", "Count.", {"type": "object", "properties": {"item": {"type": "string"}}})]


def gateway(model=None, **chat):
    return Gateway(model, load_settings({f"chat.{name}": value for name, value in chat.items()}))


def counting(*items):
    return lambda request: Reply(calls=[(request.tools[0], json.dumps({"item": item})) for item in items])


def results(turn, content="3"):
    return [turn.message, *(ToolMessage(content, tool_call_id=call.id) for call in turn.calls)]


@pytest.mark.parametrize("on_text", [None, print])
def test_all_calls_come_with_real_names_and_ids_that_never_repeat(server, on_text):
    server.script(counting("pen", "ink"))
    model = gateway()
    first = model.turn(ASK, STOCK, on_text=on_text)
    second = model.turn([*ASK, *results(first)], STOCK, on_text=on_text)
    assert [(call.name, call.args["item"]) for call in second.calls] == [("shop.stock", "pen"), ("shop.stock", "ink")]
    assert [call["id"] for call in second.message.tool_calls] == [call.id for call in second.calls]
    assert len({call.id for call in first.calls + second.calls}) == 4


@pytest.mark.parametrize(
    "written", ["We have 3 pens.", "<think>Hm, 4?</think>\nWe have 3 pens.", "We have 3 pens.<|im_end|>"]
)
def test_an_answer_is_streamed_from_one_request(server, written):
    server.script(written)
    pieces = []
    turn = gateway().turn(ASK, STOCK, on_text=pieces.append)
    assert ("".join(pieces), turn.text, server.count, len(pieces) > 2) == ("We have 3 pens.", turn.text, 1, True)


def test_a_written_call_is_not_streamed(server):
    server.script('Looking. {"tool": "shop.stock", "args": {"item": "pen"}}')
    pieces = []
    assert gateway().turn(ASK, STOCK, on_text=pieces.append).calls[0].args == {"item": "pen"}
    assert "".join(pieces) == "Looking."


@pytest.mark.parametrize("reply", [Reply("Late.", delay=20), error(429, headers={"Retry-After": "20"})])
def test_a_request_or_a_wait_can_be_stopped(server, reply):
    server.script(reply)
    started = time.monotonic()
    with pytest.raises(StoppedError):
        gateway().turn(ASK, STOCK, should_stop=lambda: server.count > 0)
    assert time.monotonic() - started < 15


def test_an_overflow_is_left_to_a_caller_that_can_fold(server):
    server.script(error(400, "maximum context length exceeded"), "Fine.")
    model, long = gateway(), [HumanMessage("word " * 4000)]
    with pytest.raises(ContextError):
        model.turn(long, STOCK, never_cut=True)
    assert (server.count, model.context_tokens < 5000) == (1, True)
    assert model.turn(long, STOCK).text == "Fine."
    assert "characters cut" in server.requests[-1].text


@pytest.mark.parametrize("sees", [True, False])
def test_a_tools_image_is_shown_or_named(server, sees):
    server.script(counting("pen"), "Blue.")
    model = gateway(sees_images=sees)
    image = [{"type": "text", "text": "A photo"}, {"type": "image", "base64": "QUJD", "mime_type": "image/png"}]
    model.turn([*ASK, *results(model.turn(ASK, STOCK), image)], STOCK)
    sent = server.requests[-1]
    assert sent.results[0].startswith("A photo\n[An image (image/png)")
    assert ("data:image/png;base64,QUJD" in json.dumps(sent["messages"][-1])) == sees


@pytest.mark.parametrize(
    ("answer", "chat"),
    [
        ('{"tool": "hammer", "price": 3}', {}),
        ('The API sends {"answer": "yes"} when all is well.', {}),
        ('{"tool": "shop.stock", "args": {}} is how it would be called. <think> is a tag.', {"calls_in_text": False}),
    ],
)
def test_an_answer_that_only_looks_like_something_else_is_left_alone(server, answer, chat):
    server.script(answer)
    shown = []
    turn = gateway(**chat).turn(ASK, STOCK, on_text=shown.append, on_restart=shown.clear)
    assert (turn.calls, turn.text, "".join(shown), server.count) == ([], answer, answer, 1)


@pytest.mark.parametrize(
    "form",
    [
        '<tool_call>{"name": "shop.stock", "arguments": {"item": "X"}}</tool_call>',
        '[TOOL_CALLS]shop.stock[ARGS]{"item": "X"}',
    ],
)
def test_all_calls_written_in_the_text_are_read(server, form):
    server.script(form.replace("X", "pen") + form.replace("X", "ink"))
    assert [call.args["item"] for call in gateway().turn(ASK, STOCK).calls] == ["pen", "ink"]


@pytest.mark.parametrize("protocol", ["tools", "schema", "prompt"])
def test_earlier_messages_go_out_unchanged(server, protocol):
    server.script(lambda request: counting("pen") if request.tools else {"tool": "shop.stock", "args": {}})
    model, messages = gateway(protocol=protocol), list(ASK)
    for _ in range(3):
        messages += results(model.turn(messages, STOCK))
    second, third = (request["messages"] for request in server.requests[1:])
    assert third[: len(second)] == second


def test_a_schemas_descriptions_are_sent_once(server):
    class Book(BaseModel):
        title: str = Field(description="As printed")
        form: Literal["paper", "audio"] | None = None

    server.script({"title": "Emma"})
    assert gateway().ask(ASK, Book).title == "Emma"
    assert '{"title":string (As printed),"form"?:"paper"|"audio"|null}' in server.requests[0].text
    assert server.requests[0].schema["properties"]["title"] == {"type": "string"}


def test_requests_are_paced(server):
    model, started = gateway(requests_per_minute=600), time.monotonic()
    for _ in range(4):
        model.turn(ASK, [])
    assert time.monotonic() - started >= 0.3


def test_a_langchain_model_without_tools_is_asked_by_prompt():
    replies = iter(['{"tool": "shop.stock", "args": {"item": "pen"}}', "We have 3."])
    model, usages, shown = gateway(GenericFakeChatModel(messages=replies)), [], []
    first = model.turn(ASK, STOCK, on_usage=usages.append, on_text=shown.append)
    model.turn([*ASK, *results(first)], STOCK, on_usage=usages.append, on_text=shown.append)
    assert (first.calls[0].args, "".join(shown), len(usages)) == ({"item": "pen"}, "We have 3.", 2)


def test_a_request_that_ctrl_c_drops_is_counted(server):
    def interrupt(text):
        raise KeyboardInterrupt

    usages = []
    with pytest.raises(KeyboardInterrupt):
        gateway().turn(ASK, STOCK, on_text=interrupt, on_usage=usages.append)
    assert [usage.model_calls for usage in usages] == [server.count] == [1]
