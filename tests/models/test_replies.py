import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import AIMessage

from pengenuity.models.questions import MalformedError, TurnQuestion
from pengenuity.models.questions.replies import find_json, without_reasoning
from pengenuity.models.request import Action
from pengenuity.models.sending.streaming import TextStream

JSON = st.recursive(
    st.none() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)
OBJECTS = st.dictionaries(st.text(), JSON, min_size=1, max_size=3)
WRAPPINGS = st.sampled_from(["{}", "```json\n{}\n```", "Here it is: {} Done.", '<think>{{"no": 1}}</think>{}'])
PIECES = st.sampled_from(
    [
        '{"tool":',
        '"add"',
        '"args":',
        '"answer":',
        "{",
        "}",
        "[",
        "]",
        ",",
        "null",
        "'",
        '"',
        "```",
        "<think>",
        "Action: ",
        "<function=add>",
        "[TOOL_CALLS]",
    ]
)


@given(OBJECTS, WRAPPINGS)
def test_an_object_is_found_whatever_wraps_it(value, wrapping):
    assert find_json(without_reasoning(wrapping.format(json.dumps(value)))) == [value]


@given(OBJECTS, st.data())
def test_an_object_that_was_cut_off_is_never_completed(value, data):
    text = json.dumps(value)
    assert find_json(text[: data.draw(st.integers(0, len(text) - 1))]) == []


@given(OBJECTS, WRAPPINGS, st.data())
def test_a_written_call_is_read_whole_or_not_at_all(args, wrapping, data):
    question, text = TurnQuestion([], [Action("add", "", {})]), json.dumps({"tool": "add", "args": args})
    [call] = question.read(AIMessage(wrapping.format(text))).calls
    assert (call.name, call.args) == ("add", args)
    with pytest.raises(MalformedError):
        question.read(AIMessage(text[: data.draw(st.integers(0, len(text) - 1))]))
    with pytest.raises(MalformedError, match="no tool 'subtract'"):
        question.read(AIMessage(json.dumps({"tool": "subtract", "args": args})))


@given(st.lists(PIECES | st.sampled_from(["</think>", " ", "\n", "word", "Final Answer:"]), max_size=12))
def test_what_is_left_on_show_is_the_answer(pieces):
    shown = []
    stream = TextStream(shown.append, shown.clear)
    for piece in pieces:
        stream.write(piece)
    stream.finish(answer := without_reasoning("".join(pieces)))
    assert "".join(shown) == answer
