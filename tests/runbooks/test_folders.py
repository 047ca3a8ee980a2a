"""A runbook's folder: built, tested with nothing else, taught and exported."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from pengenuity import InputError, PengenuityError
from pengenuity.agent.runner import Runner
from pengenuity.procedures.runbooks.cases import load_cases
from pengenuity.procedures.runbooks.deploying import check_folders, teach_folders
from pengenuity.procedures.runbooks.exporting import write_skills
from pengenuity.procedures.runbooks.in_folder import keep_in, propose_correction_for, propose_for
from pengenuity.procedures.runbooks.skill import read_skill
from pengenuity.procedures.trust.decisions import retire
from tests.support.deposits import READER, RUNBOOK, SOURCE, case, reply, write_skill

EXAMPLE = Path(__file__).parents[2] / "examples/expenses"
CASES = [case(48), case(150)]


@pytest.fixture
def runner(memory, desk):
    return Runner(memory, desk.tools, None)


@pytest.fixture
def build(runner):
    def run(folder, more=()):
        builder, skill = runner.builder(), read_skill(folder)
        return keep_in(builder, skill, propose_for(builder, skill, more))

    return run


@pytest.fixture
def teach(runner):
    def run(root, **options):
        taught = teach_folders(runner.library, runner.tools, Path(root), **options)
        return {each.name: (each.action, each.trust) for each in taught}

    return run


def failures(folder):
    return [each.failure for tested in check_folders([Path(folder)]) for each in tested.failed]


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_a_built_folder_is_tested_on_its_recordings_and_building_again_changes_no_byte(build, models, server):
    label = [["repay", {"loan_id": "L5", "amount": "5", "by": "card"}]]
    folder = write_skill("deposits", cases=[{"input": "Please, L5", "effects": label}])
    models.drafts = [reply(READER)]
    build(folder)
    files, requests = {path: path.read_bytes() for path in folder.iterdir()}, server.count
    assert failures(folder) == []
    build(folder)
    assert ({path: path.read_bytes() for path in folder.iterdir()}, server.count) == (files, requests)
    edit(folder / "procedure.py", "Which loan?", "Which one?")
    assert failures(folder) == ["it asked a model 'Which one?', and no reply is recorded"]


def test_a_wrong_change_is_not_recorded_as_if_it_were_right(build, models):
    folder = write_skill("deposits", cases=[{"input": {"loan": "L5"}, "effects": []}])
    models.drafts = [reply(SOURCE)]
    assert (len(build(folder).failed), len(failures(folder))) == (1, 1)


def test_a_failed_read_and_the_clock_are_recorded_but_no_secret(build, monkeypatch, days):
    monkeypatch.setenv("DESK_API_KEY", "sk-live-51Habc987654")
    source = """def deposits(input):
    try:
        get_loan(loan_id=input)
    except RuntimeError:
        return str(date.today())
"""
    folder = write_skill("deposits", source, [{"input": "sk-live-51Habc987654", "output": "2030-01-01"}])
    assert build(folder).passed == 1
    days(3)
    assert (failures(folder), "sk-live" in (folder / "cases.jsonl").read_text()) == ([], False)


def test_a_table_can_be_given_twice(build):
    folder, table = write_skill("deposits", SOURCE, [case(150)]), Path("rows.csv")
    for heading in ("loan", "LOAN"):
        table.write_text(f"Loans in May\n\n{heading};Decision\nL150;Keep\nL200;keep\nL300;\n")
        assert build(folder, load_cases(table, ["decision"])).passed == 3
    lines = [json.loads(line) for line in (folder / "cases.jsonl").read_text().splitlines()]
    assert [(line["input"], line.get("output"), line.get("effects")) for line in lines] == [
        ({"loan": "L150"}, {"decision": "Keep"}, []),
        ({"loan": "L200"}, {"decision": "keep"}, None),
        ({"loan": "L300"}, None, None),
    ]


def test_a_program_whose_runbook_has_changed_is_named_and_taught_only_as_a_draft(build, teach):
    folder = write_skill("deposits", SOURCE, CASES)
    build(folder)
    edit(folder / "SKILL.md", "100", "60")
    assert "runbook has changed" in check_folders([folder])[0].warnings[0]
    assert teach(folder) == {"deposits": ("updated", "draft")}


def test_a_correction_is_written_into_the_folder(build, runner, models):
    folder = write_skill("deposits", SOURCE, CASES)
    build(folder)
    models.drafts, builder, skill = [reply(SOURCE.replace("100", "120"))], runner.builder(), read_skill(folder)
    keep_in(builder, skill, propose_correction_for(builder, skill, "The limit is 120."))
    page = (folder / "SKILL.md").read_text()
    assert ("# ours" in page, page.endswith("- The limit is 120.\n")) == (True, True)
    assert (check_folders([folder])[0].warnings, len(runner.library.all())) == ([], 1)


def test_folders_are_taught_together_or_not_at_all_and_pruned(teach, agent, library):
    write_skill("skills/deposits", SOURCE, CASES)
    write_skill("skills/a/twice", "def twice(input):\n    return deposits(input=input)\n", [case(150)], "Again.")
    write_skill("skills/wrong", "def wrong(input):\n    return 1\n", [{"input": "x", "output": 2}], "Say 2.")
    agent.add_procedure("def other(input):\n    return 1\n", runbook="Say 1.")
    with pytest.raises(PengenuityError, match=r"wrong/cases.jsonl, line 1: it returned 1, and the label is 2"):
        teach("skills")
    shutil.rmtree("skills/wrong")
    assert teach("skills", dry_run=True) == {"deposits": ("added", None), "twice": ("added", None)}
    assert len(library.all()) == 1
    assert teach("skills") == {"deposits": ("added", "trusted"), "twice": ("added", "trusted")}
    shutil.rmtree("skills/a")
    assert teach("skills") == {"deposits": ("unchanged", "trusted")}
    assert teach("skills", prune=True) == {"deposits": ("unchanged", "trusted"), "twice": ("retired", "retired")}
    assert library.get("other").trust == "trusted"


def test_teaching_an_edit_shows_the_runs_that_would_change(teach, runner, agent):
    teach(write_skill("deposits", SOURCE))
    runs = [agent.run(RUNBOOK, input={"loan": loan}).run_id for loan in ("L10", "L70")]
    folder = write_skill("deposits", SOURCE.replace("100", "50"))
    [taught] = teach_folders(runner.library, runner.tools, folder, dry_run=True)
    assert [each.run_id for each in taught.runs.changed] == runs[1:]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("cases.jsonl", '{"input": "a"}\n\n{"input": \n', "cases.jsonl, line 3: this is not JSON"),
        ("cases.jsonl", '{"input": "a", "now": "May"}', "cases.jsonl, line 1: `now` must be like"),
        ("procedure.py", "def f(input):\n    return (", "procedure.py: Bad procedure, line 2"),
        ("procedure.py", "def f(input):\n    get_lone()", "procedure.py: there is no tool.*Did you mean 'get_loan'"),
    ],
)
def test_a_bad_file_is_named_with_its_line_and_cause(teach, library, name, text, cause):
    (write_skill("deposits", SOURCE) / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        teach("deposits")
    assert library.all() == []


def test_exported_folders_are_valid_skills_that_test_and_teach_read(teach, agent, library):
    teach(write_skill("deposits", SOURCE.replace("Give back", "Give --- <back>"), CASES))
    agent.teach("What deposit has loan L48?", [("get_loan", {"loan_id": "L48"})], "48")
    folders = write_skills(library, Path("out"))
    for folder in folders:
        front = yaml.safe_load((folder / "SKILL.md").read_text().split("---")[1])
        assert (front["name"], "<" in front["description"], front["description"][-1] in '."') == (
            folder.name,
            False,
            True,
        )
    assert sorted((each.passed, each.failed) for each in check_folders([Path("out")])) == [(1, []), (2, [])]
    assert set(teach("out").values()) == {("unchanged", "trusted")}
    retire(library, "deposits")
    write_skills(library, Path("out"))
    assert list(Path("out").iterdir()) == [each for each in folders if each.name != "deposits"]


def test_the_example_is_tested_taught_and_run_with_no_key(cli, monkeypatch):
    monkeypatch.setenv("AGENT_EMBEDDINGS", "none")
    tools = ["--tools", EXAMPLE / "tools.py"]
    assert "6 of 6 cases pass" in cli("test", EXAMPLE).stdout
    assert not Path("agent_data").exists()
    cli("teach", EXAMPLE, *tools)
    cli("batch", EXAMPLE / "claims.csv", "--runbook", EXAMPLE, "--expect", "decision,reason", "-o", "out.csv", *tools)


def test_a_folders_edited_program_is_not_stood_in_for_by_the_old_one(cli, monkeypatch):
    monkeypatch.setenv("AGENT_EMBEDDINGS", "none")
    folder = write_skill("echo", "def echo(input):\n    return input\n")
    Path("rows.csv").write_text("loan\nL5\n")
    cli("teach", folder)
    edit(folder / "procedure.py", "return input", "return [input]")
    for command in (["run", "--input", "rows.csv"], ["batch", "rows.csv", "-o", "out.csv"]):
        assert "Run `pengenuity teach echo`" in cli(*command, "--runbook", folder, code=2).stderr
