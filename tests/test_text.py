import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pengenuity import InputError
from pengenuity.formats.text import printable
from pengenuity.settings.secrets import redact
from pengenuity.system.decoding import decode


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("goal\nWo wohnt Jürgen Groß?\n", "cp1252"),
        ("goal;expect\nQuel est le prix du café ?;3 €\n", "cp1252"),
        ("goal\n¿Dónde está el niño?\n", "cp1252"),
        ("goal\nWhat’s the total – in £?\n", "cp1252"),
        ("goal\nГде находится заказ и когда он будет доставлен покупателю?\n", "cp1251"),
        ("goal\n订单在哪里？请告诉我配送状态。\n", "gbk"),
        ("id,goal\n1,pay £5\n", "cp1252"),
        ("id,goal\n1,Kde je objednávka č. 5 a kdy přijde?", "cp1250"),
        ("goal\n注文はどこですか。配送状況を教えてください。\n", "cp932"),
        ("\x1b[1mlog\x1b[0m 1~{ab~} +AGE-", "utf-8"),
        ("goal\nplain\n", "utf-16-le"),
        ("goal\nOù est Zoë, alors?\x00\n", "utf-8"),
        ("goal\n東京\n", "utf-16"),
    ],
)
def test_legacy_encodings_are_read(text, encoding):
    assert decode(text.encode(encoding), "goals.csv") == text


def test_a_guessed_code_page_is_announced(caplog):
    assert decode("Jürgen".encode("cp1252"), "names.txt") == "Jürgen"
    assert "names.txt is not UTF-8" in caplog.text


def test_a_binary_file_is_refused_by_name():
    with pytest.raises(InputError, match=r"photo\.png"):
        decode(bytes(range(256)) * 8, "photo.png")


@given(st.text())
def test_no_control_character_reaches_the_terminal(text):
    assert {c for c in printable("\x1b[2J" + text) if unicodedata.category(c) == "Cc"} <= {"\n", "\t"}


def test_keys_and_passwords_are_hidden(monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", "acme-123456789")
    hidden = redact("acme-123456789 at postgresql://ann:hunter2@db/x")
    assert hidden == "[secret] at postgresql://ann:[secret]@db/x"
