import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.test_docs import blocks

ROOT = Path(__file__).parent.parent
PRINTED = {
    "custom_tool": "11:20, with 0 model calls",
    "retrieval_chain": "node-07 hosts staging",
    "agent_middleware": "I am allergic to peanuts. (from user",
    "langgraph_store": "Prune the roses",
    "mcp_tools": "41.8",
}


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_an_example_runs(example, server):
    server.script(lambda request: {"facts": []} if request.wants("facts") else request.text)
    done = subprocess.run([sys.executable, example], capture_output=True, text=True)
    assert PRINTED[example.stem] in done.stdout, done.stderr


@pytest.mark.local_model
@pytest.mark.timeout(900)
def test_the_quickstart_goal_on_the_real_local_model(cli):
    quickstart = ROOT / "examples/quickstart"
    sources = ["--docs", quickstart / "docs", "--tools", quickstart / "tools.py"]
    result = cli.json("run", "Which shelf does the item of loan L-204 go back to?", *sources)
    assert "blue cabinet" in result["answer"], json.dumps(result)
    cli("feedback", "last", "good")
    again = cli.json("run", "Which shelf does the item of loan L-317 go back to?", *sources)
    assert "garden rack" in again["answer"]
    assert again["usage"]["model_calls"] == 0


def test_the_readme_shows_what_make_run_prints_of_the_runbook():
    done = subprocess.run([sys.executable, ROOT / "scripts/show_runbook.py"], capture_output=True, text=True)
    [table] = blocks(ROOT / "README.md", "text")
    assert table in done.stdout, done.stdout + done.stderr
    [excerpt] = blocks(ROOT / "README.md", "py")
    assert excerpt in (ROOT / "examples/expenses/procedure.py").read_text(encoding="utf-8")
