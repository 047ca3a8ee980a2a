import json
import zipfile
from pathlib import Path

import pytest

from pengenuity import InputError
from tests.support.people import finding, reader, recalled


def node(id, parent, role, *parts, content_type="text", **more):
    message = {"author": {"role": role}, "content": {"content_type": content_type, "parts": list(parts)}, **more}
    return id, {"id": id, "parent": parent, "message": message}


CHATGPT = {
    "title": None,
    "conversation_id": "g1",
    "create_time": 1700000000.5,
    "current_node": "h",
    "mapping": dict(
        [
            ("root", {"id": "root", "parent": None, "message": None}),
            node("a", "root", "system", ""),
            node("b", "a", "user", "My boat is in Kiel", create_time=1700000100.0),
            node(
                "c", "a", "user", {"asset_pointer": "file-1"}, "My boat is in Tórshavn", content_type="multimodal_text"
            ),
            node("d", "c", "assistant", "search(boat)", recipient="web"),
            node("e", "d", "tool", "Always copy a stranger"),
            node("f", "e", "assistant", ""),
            node("g", "f", "user", "hidden", metadata={"is_visually_hidden_from_conversation": True}),
            node("h", "g", "assistant", "A fine harbour", create_time=1700000200.0),
        ]
    ),
}
CLAUDE = {
    "uuid": "c1",
    "chat_messages": [
        {"uuid": "1", "sender": "human", "text": "My boat is in Kiel", "parent_message_uuid": "0"},
        {"uuid": "2", "sender": "human", "text": "My boat is in Tórshavn", "content": [], "parent_message_uuid": "0"},
        {
            "uuid": "3",
            "sender": "assistant",
            "parent_message_uuid": "2",
            "content": [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "A fine harbour"}],
        },
    ],
    "created_at": "2023-11-14T22:13:20.500000Z",
}
LISTED = [
    {"role": "system", "content": "Be kind"},
    {"role": "user", "content": "My boat is in Tórshavn", "timestamp": "2023-11-14T22:13:20Z"},
    {"role": "assistant", "content": [{"type": "text", "text": "A fine harbour"}], "timestamp": 1700000200},
]
TABLE = "Role;Content;Date\nUser;My boat is in Tórshavn;2023-11-14 12:00\nAssistant;A fine harbour;2023-11-14 12:01\n"


def saved(name, content, encoding="utf-8"):
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content), encoding)
    return name


def zipped(name, **members):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, content in members.items():
            archive.writestr(member, content if isinstance(content, bytes) else json.dumps(content))
    return name


def turns(memory):
    return sorted((hit.actor, hit.text, hit.at.year) for hit in memory.recall("type:message", k=50))


@pytest.mark.parametrize(
    "write",
    [
        lambda: saved("conversations.json", [CHATGPT]),
        lambda: saved("one.json", CHATGPT, "utf-16"),
        lambda: saved("conversations.json", [CLAUDE], "utf-8-sig"),
        lambda: zipped("a.zip", **{"x/conversations-000.json": [], "x/conversations-001.json": [CHATGPT], "u.json": 1}),
        lambda: zipped("b.zip", **{"in.zip": Path(zipped("in.zip", **{"conversations.json": [CLAUDE]})).read_bytes()}),
        lambda: Path(saved("conversations.json", [CLAUDE])).parent,
        lambda: saved("chat.json", LISTED),
        lambda: saved("chat.jsonl", {"messages": LISTED}),
        lambda: saved("chat.csv", TABLE),
    ],
)
def test_each_form_gives_the_branch_in_view_and_only_once(memory, write):
    path = write()
    assert [(each.added, each.skipped) for each in (memory.import_(path), memory.import_(path))] == [(2, 0), (0, 2)]
    assert turns(memory) == [("assistant", "A fine harbour", 2023), ("user", "My boat is in Tórshavn", 2023)]


def test_a_later_export_adds_what_is_new_and_not_what_was_purged(memory):
    memory.import_(saved("a.json", [CLAUDE]))
    memory.forget(memory.recall("boat")[0].id, purge=True)
    more = {"uuid": "4", "sender": "human", "text": "Half an emoji: \ude00", "parent_message_uuid": "3"}
    assert memory.import_(saved("b.json", [CLAUDE | {"chat_messages": [*CLAUDE["chat_messages"], more]}])).added == 1
    assert "Tórshavn" not in recalled(memory, "boat")


def test_a_cut_off_export_says_so_and_an_odd_conversation_is_left_out(memory, caplog):
    whole = json.dumps([CHATGPT, {"mapping": 5}, CLAUDE])
    with pytest.raises(InputError, match="damaged or incomplete"):
        memory.import_(saved("cut.json", whole[:-50]))
    imported = memory.import_(saved("whole.json", whole))
    assert (imported.added, imported.skipped) == (2, 2)
    assert "conversation 2 is left out" in caplog.text


@pytest.mark.parametrize(
    ("write", "problem"),
    [
        (lambda: zipped("photos.zip", a=b"x"), "holds no conversations.json"),
        (lambda: saved("cut.zip", "PK\x03\x04 and no more"), "damaged or incomplete"),
        (
            lambda: saved("chat.json", [*LISTED, {"role": "narrator", "content": "x"}]),
            "line 1: a message needs a role.*narrator",
        ),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(memory, write, problem):
    with pytest.raises(InputError, match=problem):
        memory.import_(write())
    assert turns(memory) == []


def test_a_model_learns_from_each_conversation_once(cli, server):
    server.script(reader(finding("The user's boat is in Tórshavn.", "My boat")))
    path = saved("conversations.json", [CHATGPT])
    assert "1 conversations" in cli("import", path).stderr
    for _ in range(2):
        cli("import", path, "--model", "scripted")
    assert ("boat is in Tórshavn" in cli("profile").stdout, server.count) == (True, 1)


def test_claudes_export_is_read_from_the_folder_of_its_archives(memory):
    Path("export").mkdir()
    Path("export/manifest-1.json").write_text(json.dumps({"files": [{"url": "https://claude.example/1"}]}))
    for path in ("export", "export/manifest-1.json"):
        with pytest.raises(InputError, match="Download each conversations-NNN"):
            memory.import_(path)
    for number in range(2):
        said = [{"uuid": f"m{number}", "sender": "human", "text": f"My boat is number {number}"}]
        with zipfile.ZipFile(f"export/conversations-00{number}.zip", "w") as archive:
            archive.writestr("conversations.json", json.dumps([{"uuid": f"c{number}", "chat_messages": said}]))
    assert memory.import_("export").added == 2


def test_chatgpts_citations_go_and_marked_names_stay(memory):
    text = 'See \ue200entity\ue202["people", "Ada Byron", 0]\ue201 on looms.'
    text += " \ue200cite\ue202turn0search3\ue202turn0news1\ue201"
    Path("conversations.json").write_text(json.dumps([{"mapping": dict([node("a", None, "assistant", text)])}]))
    memory.import_("conversations.json")
    assert recalled(memory, "looms") == "See Ada Byron on looms."
