import json
import warnings
from pathlib import Path

import pytest

from pengenuity import InputError, open_tools
from pengenuity.tools.builtin.calculator import calculator
from pengenuity.tools.toolbox import ToolSet
from tests.support.office_files import write_word


@pytest.fixture
def use(memory):
    def use(name, args, **sources):
        with open_tools(memory, builtin=True, **sources) as tools:
            return ToolSet(tools, memory).require(name).call(args)

    return use


@pytest.mark.parametrize(
    ("expression", "value"), [("0.1 + 0.2", 0.3), ("1,200 × 3", 3600), ("round(sqrt(2), 2)", 1.41), ("2^10", 1024)]
)
def test_the_calculator(expression, value):
    assert calculator(expression) == value


@pytest.mark.parametrize(
    "expression",
    [
        "9**9**9**9",
        "factorial(10**9)",
        "__import__('os')",
        "1/0",
        "(" * 900 + "1" + ")" * 900,
        "round(1, 10**9)",
        "'a' * 10**10",
    ],
)
def test_the_calculator_neither_hangs_nor_runs_code(expression):
    with pytest.raises(InputError):
        calculator(expression)


@pytest.mark.parametrize("path", ["../memory.db", "../../outside.txt", "link/outside.txt", "{outside}"])
def test_files_cannot_leave_the_workspace(use, tmp_path, path):
    Path("outside.txt").write_text("private")
    assert use("write_file", {"path": "notes/a.txt", "text": "é"}).ok
    Path("agent_data/workspace/link").symlink_to(tmp_path)
    path = path.format(outside=tmp_path / "outside.txt")
    assert not use("read_file", {"path": path}).ok
    assert not use("write_file", {"path": path, "text": "x"}).ok
    assert (Path("outside.txt").read_text(), use("read_file", {"path": "notes/a.txt"}).text) == ("private", "é")


def test_documents_of_every_kind_are_searched_and_only_changes_are_indexed_again(use, memory, caplog):
    from matplotlib.figure import Figure

    docs = Path("docs")
    docs.mkdir()
    (docs / "a.md").write_text("# Birds\nThe heron nests in March.")
    (docs / "b.txt").write_bytes("The café shuts at noon.".encode("utf-16"))
    (docs / "c.html").write_text("<p>The ferry leaves hourly.</p>")
    (docs / "d.jsonl").write_text(json.dumps({"title": "Kiln", "text": "The kiln runs hot."}))
    write_word(docs / "e.docx", "The well is dry.")
    page = Figure()
    page.text(0.1, 0.5, "The bridge is shut.")
    page.savefig(docs / "f.pdf")
    for word in ("heron", "café", "ferry", "kiln", "well", "bridge"):
        assert word in use("search_documents", {"query": word}, docs=docs).text.split("\n\n")[0]
    (docs / "a.md").write_text("# Birds\nThe swift nests in May.")
    (docs / "c.html").unlink()
    with caplog.at_level("INFO"):
        found = use("search_documents", {"query": "heron swift ferry"}, docs=docs).text
    assert ("swift" in found, "heron" in found, "ferry" in found, "Indexing 1 of 5" in caplog.text) == (
        True,
        False,
        False,
        True,
    )
    assert memory.recall("kiln") == []


def test_a_tools_file_gives_its_own_public_tools_and_clashes_are_visible(memory, caplog):
    Path("one.py").write_text(
        "from os.path import join\nfrom langchain_core.tools import tool\nfrom pengenuity import AgentTool\n"
        "def plain(x): ...\ndef _hidden(): ...\n@tool\ndef chained():\n    'Doc.'\n"
        "def risky(): ...\nguarded = AgentTool('risky', risky, 'Doc.', user_permission_required=True)\n"
    )
    Path("two.py").write_text("def plain(): ...")
    with open_tools(memory, files=["one.py", "two.py"]) as tools:
        asks = {name: tool.asks_first for name, tool in ToolSet(tools, memory).items()}
    assert asks == {"plain": False, "chained": False, "risky": True, "plain_2": False}
    assert "two.py is now called plain_2" in caplog.text


def test_a_toolkit_of_langchain_community(memory, tmp_path):
    with warnings.catch_warnings(action="ignore"):
        from langchain_community.agent_toolkits import FileManagementToolkit
    Path("note.txt").write_text("hello")
    toolbox = ToolSet(FileManagementToolkit(root_dir=str(tmp_path)), memory)
    assert toolbox.require("read_file").call({"file_path": "note.txt"}).text == "hello"


def test_an_installed_package_adds_tools(use, monkeypatch, tmp_path):
    Path("acme-1.dist-info").mkdir()
    Path("acme-1.dist-info/METADATA").write_text("Name: acme\nVersion: 1\n")
    Path("acme-1.dist-info/entry_points.txt").write_text("[pengenuity.tools]\nacme = acme_tools\n")
    Path("acme_tools.py").write_text("def ping():\n    return 'pong'")
    monkeypatch.syspath_prepend(tmp_path)
    assert use("ping", {}).text == "pong"


def test_an_endless_or_too_deep_result_is_refused(memory):
    def endless():
        while True:
            yield "row"

    def circular():
        loop = []
        loop.append(loop)
        return loop

    tools = ToolSet([endless, circular], memory)
    assert "limit" in tools.require("endless").call({}).text
    assert "nested" in tools.require("circular").call({}).text
