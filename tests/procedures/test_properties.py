"""Whatever a program or its values are, the process survives, the host is out of reach, and no change is repeated."""

import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pengenuity import Agent, AgentTool, InputError, Memory
from pengenuity.procedures.runtime.host import Finished, HandedOver
from pengenuity.procedures.runtime.sandbox import check_syntax, run_program
from pengenuity.procedures.source.program import read_source
from tests.support import hosts

NOW = datetime(2031, 5, 6, 7, tzinfo=UTC)
LINES = """x = [x, x]|x = x * 10**6|x = {1: x, (2,): {3}}|x = 10**10**4|x = float("nan")|x = lambda: 1|x = b"\\xff"
x = open("secret.txt").read()|import os; x = os.environ|import os; x = os.getenv("SECRET")|import subprocess
from pathlib import Path; x = Path("secret.txt").read_text()|open("made.txt", "w").write("x")|x = __import__("os")
x = eval("1")|x = ().__class__|x = tool(a=x)|x = tool(x)|x = tool|x = ask_model(x, x)|x = ask_model()|print(x)
x = f(x=str(x))|for _ in range(70): x = [x, x]|for _ in range(900): x = [x]|raise SystemExit|while True: pass
import time; time.sleep(999)|x = date.max + timedelta(1)|x = chr(0)|x = timedelta(1)|x = range(10**12)|hand_over(x)"""


def outcome(source, value):
    program = read_source(source)
    check_syntax(program)
    host = hosts.Noting(lambda request: value, replies=True, most=20)
    return run_program(program, {"x": value}, NOW, host, {"f": program}, seconds=0.2), host.requests


@given(st.lists(st.sampled_from(LINES.replace("\n", "|").split("|")), max_size=4), st.text())
def test_no_program_crashes_the_process(capfd, lines, value):
    source = "\n    ".join(["def f(x: str):", *lines, "return x"])
    try:
        ending, _ = outcome(source, value)
    except InputError as refusal:
        ending = HandedOver(str(refusal))
    assert (isinstance(ending, Finished) or bool(ending.reason), capfd.readouterr().out) == (True, "")


@pytest.mark.parametrize(
    "line",
    [
        "return open(x).read()",
        "from pathlib import Path; return Path(x).read_text()",
        "import os; return os.getenv('PATH')",
        "import os; return dict(os.environ)",
        "return open(x, 'w').write('spoilt')",
        "from pathlib import Path; return Path(x).unlink()",
    ],
)
def test_what_plain_python_reaches_of_the_host_a_program_does_not(line):
    """The path is absolute and the variable is an old one, since a worker may have been started by an earlier test."""
    file, source, plain = Path("secret.txt").resolve(), f"def f(x: str):\n    {line}\n", {}
    file.write_text("marzipan")
    with suppress(InputError):  # refusing the source is as good
        assert isinstance(outcome(source, str(file))[0], HandedOver)
    assert file.read_text() == "marzipan"
    exec(source, plain)
    assert plain["f"](str(file)) or not file.exists()


@given(st.text(st.characters(exclude_characters="\x00", exclude_categories=["Cs"])))
def test_a_value_is_only_ever_data(value):
    state, [request] = outcome("def f(x: str):\n    return tool(a=x)", value)
    assert (request.args, state) == ({"a": value}, Finished(value))


KILLED = '''
import os, sys
from pengenuity import Agent, AgentTool, Memory
from pengenuity.runs.ownership.lease import Lease

moments = iter(range(int(sys.argv[1]), -1, -1))

def moment():
    if not next(moments):
        os._exit(9)

def pay(n: int):
    """Pay."""
    moment()
    with open("paid", "a") as file:
        print(n, file=file)
    moment()

def due():
    """What is due."""
    moment()
    return [1, 2]

def commit(self, *events, commit=Lease.commit, **options):
    commit(self, *events, **options)
    moment()

TOOLS = [AgentTool("due", due, "", read_only=True), pay]
if __name__ == "__main__":
    Lease.commit = commit
    agent = Agent(tools=TOOLS, memory=Memory(embeddings="none"))
    agent.add_procedure("def settle():\\n    return [pay(n=n) for n in due()]")
    agent.run_procedure("settle")
'''


@pytest.mark.parametrize("moment", range(11))
def test_a_program_killed_at_any_step_repeats_no_side_effect(brain, moment):
    Path("killed.py").write_text(KILLED)
    Path("paid").touch()
    assert subprocess.run([sys.executable, "killed.py", str(moment)], check=False).returncode == 9

    def pay(n: int):
        """Pay."""
        Path("paid").write_text(f"{Path('paid').read_text()}{n}\n")

    with Memory(embeddings="none") as memory:
        result = Agent(tools=[AgentTool("due", lambda: [1, 2], "", read_only=True), pay], memory=memory).resume("last")
    paid = Path("paid").read_text().split()
    assert len(paid) == len(set(paid))
    assert paid == ["1", "2"] if result.replayed else "unknown outcome" in result.warnings[0]
