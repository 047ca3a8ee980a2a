"""The tutorial does what it says, by either way."""

import csv
import shutil
from pathlib import Path

import pytest

from tests.support.chat_server import call
from tests.support.lending import Brain, written
from tests.test_docs import ROOT, blocks, command_lines

PAGE = ROOT / "docs/tutorial.md"


@pytest.mark.parametrize("by_hand", [False, True])
def test_the_batch_is_done_by_a_trusted_procedure(cli, server, monkeypatch, by_hand):
    monkeypatch.setenv("AGENT_EMBEDDINGS", "none")
    shutil.copytree(ROOT / "examples/shop", ".", dirs_exist_ok=True)
    source, (*steps, batch) = blocks(PAGE, "python")[-1], command_lines(PAGE)
    server.script(brain := Brain())
    solving = [call("get_order", order_id="A1041"), call("refund", order_id="A1041", amount=48), "Refunded."]
    brain.moves = [*solving, *solving, call("do_like_earlier", number=1)]
    brain.drafts = [written(source, g1={"order_id": "A1041", "days": 30}, g2={"order_id": "A2210", "days": 30})]
    Path("refund.py").write_text(source)
    for words in [["teach", "refund.py", "--tools", "tools.py"]] if by_hand else steps:
        cli(*words)
    assert [procedure["trust"] for procedure in cli.json("procedures")] == ["trusted"]
    done = cli(*batch)
    assert blocks(PAGE, "text")[0] in done.stdout + done.stderr
    rows = csv.DictReader(Path("results.csv").read_text(encoding="utf-8-sig").splitlines())
    assert [row["answer"] for row in rows if "not refund" not in row["answer"]] == [
        "19 euros are on their way for A4502"
    ]
