import base64
import io
import sqlite3

import pandas as pd
import pytest
from langchain_core.messages import ToolMessage
from PIL import Image

from pengenuity import InputError
from pengenuity.settings.secrets import reveal
from pengenuity.tools.adapters.conversion import function_tool
from pengenuity.tools.builtin.calculator import calculator
from pengenuity.tools.media import MAX_IMAGE_BYTES, MAX_IMAGES
from pengenuity.tools.outcome import Outcome

_file = io.BytesIO()
Image.new("RGB", (4, 4)).save(_file, "png")
PNG = _file.getvalue()
ENCODED = base64.b64encode(PNG).decode()
BLOCK = {"type": "image", "base64": ENCODED, "mime_type": "image/png"}


@pytest.mark.parametrize(
    "image",
    [
        PNG,
        io.BytesIO(PNG),
        BLOCK,
        f"data:image/png;base64,{ENCODED}",
        {"type": "image", "data": ENCODED, "mimeType": "image/png"},
        {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{ENCODED}"}},
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": ENCODED}},
    ],
    ids=range(7),
)
def test_an_image_is_kept_apart_from_the_text(image):
    outcome = Outcome.of({"note": "week 31", "chart": image})
    assert (outcome.text, outcome.images) == ('{"note":"week 31","chart":"(image 1, image/png)"}', [BLOCK])


@pytest.mark.parametrize("result", [Image.new("L", (4, 4)), ToolMessage([BLOCK], tool_call_id="1")], ids=range(2))
def test_an_image_is_found_inside_its_wrapper(result):
    outcome = Outcome.of(result)
    assert (len(outcome.images), "(image 1, image/png)" in outcome.text, "iVBOR" in outcome.text) == (1, True, False)


def test_images_past_the_limit_and_other_binary_data_are_named():
    sound = {"type": "audio", "base64": "AAAA", "mime_type": "audio/wav"}
    outcome = Outcome.of([PNG + bytes(MAX_IMAGE_BYTES), sound, b"plain", *[PNG] * (MAX_IMAGES + 1)])
    assert outcome.value[1:3] == ["(3 bytes of audio/wav)", "plain"]
    assert (len(outcome.images), outcome.text.count("not shown")) == (MAX_IMAGES, 2)


def test_data_that_only_speaks_of_an_image_stays():
    listing = [{"type": "image", "url": "https://example.com/a.png"}, {"type": "file", "data": "abcd", "name": "a"}]
    assert Outcome.of(listing).value == listing


def test_a_table_keeps_all_its_rows_and_labels():
    stock = pd.DataFrame({"sku": [f"K{n}" for n in range(700)], "n": range(700)})
    assert Outcome.of(stock).value == [{"sku": f"K{n}", "n": n} for n in range(700)]
    assert Outcome.of(stock.set_index("sku").n).value == {f"K{n}": n for n in range(700)}
    assert Outcome.of(stock[stock.n > 697].n).value == [698, 699]
    gaps = pd.DataFrame({"at": pd.to_datetime(["2026-03-01", None]), "x": [None, 1.5]}, index=["a", "b"])
    assert Outcome.of(gaps).value == [
        {"index": "a", "at": "2026-03-01T00:00:00", "x": None},
        {"index": "b", "at": None, "x": 1.5},
    ]


def test_rows_of_a_query_and_views_of_a_dict():
    database = sqlite3.connect(":memory:")
    database.row_factory = sqlite3.Row
    assert Outcome.of(database.execute("select 1 as n")).value == [{"n": 1}]
    assert Outcome.of({"b": 1, "a": 2}.keys()).value == ["b", "a"]


def test_numbers_that_json_cannot_hold_become_text():
    assert Outcome.of(calculator("2**1024")).text == str(2**1024)
    assert Outcome.of([10**5000, float("nan"), 2**70]).value == ["1" + "0" * 5000, "nan", 2**70]
    assert Outcome.of("[" + "9" * 5000 + "]").text == "[" + "9" * 5000 + "]"
    with pytest.raises(InputError, match="digits"):
        Outcome.of(1 << 10**8)


def test_the_mention_of_an_image_is_not_passed_on_in_its_place():
    save = function_tool(lambda data: "saved")
    for shown in (Outcome.of(PNG).value, Outcome.of(b"%PDF").value, Outcome.of([BLOCK]).text):
        assert "cannot be passed on" in save.call({"data": shown}).text
    assert save.call({"data": "See the chart (image 1, image/png)."}).ok


@pytest.mark.parametrize("text", ['{"state": "draft"}', "[1, 2]", "false", "12"])
def test_a_text_that_holds_json_stays_a_text(text):
    assert Outcome.of(text).value == text


def test_a_json_text_keeps_its_layout_around_a_secret():
    text = '{\n  "url": "redis://ann:plum4471@cache",\n  "ratio": 1.50\n}'
    assert reveal(Outcome.of(text).text) == text != Outcome.of(text).text
