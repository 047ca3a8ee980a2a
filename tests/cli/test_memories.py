import os
import plistlib
import signal
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.support.cli import wait_for


@pytest.fixture(autouse=True)
def keywords_only(monkeypatch):
    monkeypatch.setenv("AGENT_EMBEDDINGS", "none")


def test_a_memorys_life(cli):
    record = cli.json("remember", "github timed out", "-t", "error", "-i", "0.8", "--tag", "ci", "--at", "2023-05-08")
    id = record["id"]
    assert "2023-05-08" in cli("recall", "type:error github").stdout
    assert (cli.json("pin", id)["pinned"], cli.json("unpin", id)["pinned"]) == (True, False)
    assert cli.json("promote", "--id", id)["layer"] == "long"
    cli("forget", id)
    assert cli.json("recall", "-github") == []
    cli("restore", id)
    assert [line.split()[3].rstrip(";") for line in cli("why", id).stdout.splitlines() if line.startswith("History")][
        -2:
    ] == ["forgotten", "restored"]
    cli("forget", id, "--purge")
    assert "no memory" in cli("restore", id, code=2).stderr


def test_upkeep_and_files(cli):
    Path("in.txt").write_text("The van is blue\nthe van is blue.\nThe van is red\n")
    cli("import", "in.txt")
    assert "Would merge" in cli("dedupe", "--dry-run").stdout
    assert (len(cli.json("dedupe")), cli.json("cleanup"), cli.json("reflect")["read"]) == (1, [], 2)
    assert "semantic  short  2" in cli("stats").stdout
    cli("beliefs", "set", "thrift", "Cheap is good", "--hide", "red")
    cli("identity", "forbidden_tools", "delete_*")
    cli("export", "all.jsonl")
    cli("import", "all.jsonl", "--dir", "other")
    assert [hit["text"] for hit in cli.json("recall", "van", "--dir", "other")] == ["The van is blue"]
    assert cli.json("identity", "--dir", "other")["forbidden_tools"] == ["delete_*"]


def test_the_graph(cli):
    cli("entity", "Robert Diaz", "--alias", "Bobby")
    id = cli.json("remember", "Alarm code 4471")["id"]
    cli("link", "Bobby", id, "-t", "knows")
    assert [step["type"] for step in cli.json("path", id, "Robert Diaz")] == ["knows"]
    assert "Alarm code" in cli("neighbours", "bobby").stdout


def test_reindex_embeds_what_was_stored_without_an_embedder(cli):
    cli("remember", "My car needs new tyres")
    local = {"AGENT_EMBEDDINGS": "local"}
    assert cli.json("reindex", env=local)["vector_index"]["pending"] == 0
    assert len(cli.json("recall", "automobile", env=local)) == 1


def test_the_daemon_is_single_and_survives_a_stale_pid_file(cli):
    cli("remember", "x")
    first = cli.json("daemon", "start")["pid"]
    try:
        assert cli.json("daemon", "start")["pid"] == first
        assert wait_for(lambda: cli.json("daemon", "status")["last_pass"])["namespaces"] == 1
    finally:
        os.kill(first, signal.SIGKILL)
    assert cli.json("daemon", "start")["pid"] != first
    assert (cli.json("daemon", "stop")["stopped"], cli.json("daemon", "status")["running"]) == (True, False)


def test_units_and_cron(cli):
    assert "ExecStart=" in cli("daemon", "unit", "systemd").stdout
    assert "run" in plistlib.loads(cli("daemon", "unit", "launchd").stdout.encode())["ProgramArguments"]
    assert cli.json("daemon", "once")["namespaces"] == 0


def test_help_begins_with_run_and_the_version_is_known(cli):
    assert "Commands:\n  run " in cli("--help").stdout
    assert cli("--version").stdout == f"pengenuity {version('pengenuity')}\n"
