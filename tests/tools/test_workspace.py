import sys
from pathlib import Path

import psutil
import pytest

from pengenuity import Memory, open_tools
from pengenuity.tools.toolbox import ToolSet

ROOT = Path("agent_data/workspace")


@pytest.fixture
def tools():
    (ROOT / "src").mkdir(parents=True)
    Path("agent_data/config.yaml").write_text("tools: {shell: true, timeout: 5}")
    with Memory(embeddings="none") as memory, open_tools(memory, builtin=True) as opened:
        yield ToolSet(opened, memory)


def test_files_are_listed_searched_and_read_by_range(tools, tmp_path):
    (ROOT / "src/app.py").write_text("one\nTODO two\nthree\n")
    (ROOT / "notes.txt").write_text("a todo", "utf-16")
    (ROOT / ".env").write_text("todo=hidden")
    (tmp_path / "outside.txt").write_text("todo outside")
    (ROOT / "link.txt").symlink_to(tmp_path / "outside.txt")
    assert tools["list_files"].call({"folder": "**/*.py"}).value == ["src/app.py"]
    *found, unread = tools["search_files"].call({"text": "todo"}).value
    assert (found, "link.txt is outside" in unread) == (["notes.txt:1: a todo", "src/app.py:2: TODO two"], True)
    assert tools["search_files"].call({"text": "three", "path": "src/app.py"}).value == ["src/app.py:3: three"]
    assert not tools["search_files"].call({"text": "todo", "path": "missing"}).ok
    assert (
        tools["read_file"].call({"path": "src/app.py", "first_line": 2}).text == "[lines 2 to 3 of 3]\nTODO two\nthree"
    )
    assert "1 to 3" in tools["read_file"].call({"path": "src/app.py", "first_line": 9}).text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_an_edit_changes_nothing_else(tools, encoding, end):
    def saved(text):
        return text.replace("\n", end).encode(encoding)

    (ROOT / "a.txt").write_bytes(saved("Wo wohnt Jürgen?\none\ntwo\n"))
    assert tools["edit_file"].call({"path": "a.txt", "old": "\none", "new": "\n1\n2"}).ok
    assert (ROOT / "a.txt").read_bytes() == saved("Wo wohnt Jürgen?\n1\n2\ntwo\n")


@pytest.mark.parametrize(("old", "message"), [("a", "2 times"), ("z", "does not hold"), ("", "does not hold")])
def test_an_edit_in_doubt_is_refused(tools, old, message):
    (ROOT / "a.txt").write_text("a a")
    assert message in tools["edit_file"].call({"path": "a.txt", "old": old, "new": "b"}).text
    assert (ROOT / "a.txt").read_text() == "a a"


def test_a_file_with_secrets_is_written_back_whole_though_they_are_never_shown(tools, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "shop-4471-0093")
    text = "key=shop-4471-0093\nurl=postgresql://ann:plum4471@db/shop\nport=1\n"
    (ROOT / "app.cfg").write_text(text)
    shown = tools["read_file"].call({"path": "app.cfg"}).text
    assert ("shop-4471" in shown, "plum4471" in shown) == (False, False)
    assert tools["write_file"].call({"path": "app.cfg", "text": shown.replace("port=1", "port=2")}).ok
    assert (ROOT / "app.cfg").read_text() == text.replace("port=1", "port=2")


def test_the_shell_always_asks_and_gets_no_keys(tools, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "shop-4471-0093")
    assert (tools["shell"].always_asks, tools["shell"].asks_first, tools["shell"].read_only) == (True, True, False)
    outcome = tools["shell"].call({"command": 'ls; echo "key:$SHOP_API_KEY" >&2; exit 3'})
    assert outcome.value == {"exit_code": 3, "output": "src\nkey:\n"}


@pytest.mark.skipif(sys.platform == "win32", reason="a POSIX command")
def test_a_command_that_takes_too_long_is_stopped_with_its_children(tools):
    outcome = tools["shell"].call({"command": "sleep 60 & echo $! > pid; echo begun; wait"})
    assert (outcome.unknown, "begun" in outcome.text) == (True, True)
    pid = int((ROOT / "pid").read_text())
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize(
    ("name", "old"), [("costs.xlsx", b"PK\x03\x04"), ("new.docx", None), ("store.dat", bytes(range(256)))], ids=range(3)
)
def test_text_is_not_written_over_another_kind_of_file(tools, name, old):
    if old:
        (ROOT / name).write_bytes(old)
    assert "not plain text" in tools["write_file"].call({"path": name, "text": "rent,850"}).text
    assert ((ROOT / name).read_bytes() if (ROOT / name).exists() else None) == old


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_that_is_written_anew_keeps_its_encoding_and_line_ends(tools, encoding):
    (ROOT / "menu.csv").write_bytes("café,2\r\n".encode(encoding))
    tools["write_file"].call({"path": "menu.csv", "text": "café,2\nthé,3\n"})
    assert (ROOT / "menu.csv").read_bytes() == "café,2\r\nthé,3\r\n".encode(encoding)


def test_a_range_of_lines_is_not_written_back_as_the_whole(tools):
    (ROOT / "a.txt").write_text("one\ntwo\n")
    part = tools["read_file"].call({"path": "a.txt", "last_line": 1}).text
    assert not tools["write_file"].call({"path": "a.txt", "text": part}).ok
