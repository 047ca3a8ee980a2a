import asyncio
import multiprocessing
import subprocess
import sys
import threading
from pathlib import Path
from typing import Annotated

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import RunnableConfig, RunnableLambda
from langchain_core.tools import InjectedToolArg, tool

from pengenuity import open_tools
from pengenuity.tools.adapters.conversion import as_tools
from pengenuity.tools.adapters.functions import RemoteFunction
from pengenuity.tools.tool import Tool


def made(thing):
    return next(as_tools([thing]))


def double(number: float) -> float:
    return 2 * number


class Listener(BaseCallbackHandler):
    def __init__(self):
        self.heard = []

    def on_tool_start(self, serialized, text, *, tags=None, **_):
        self.heard.append((serialized["name"], tags))


@pytest.mark.parametrize(
    "thing",
    [
        double,
        tool("double", description="Doubles.")(double),
        Tool("double", "", RemoteFunction({"properties": {"number": {}}}, lambda args: 4)),
    ],
)
def test_callbacks_reach_every_kind_of_tool_also_from_a_chain_around_it(thing):
    listener = Listener()
    assert made(thing).call({"number": 2}, {"callbacks": [listener], "tags": ["given"]}).value == 4
    RunnableLambda(lambda _: made(thing).call({"number": 2})).invoke(
        None, {"callbacks": [listener], "tags": ["around"]}
    )
    assert listener.heard == [("double", ["given"]), ("double", ["around"])]


def test_what_a_tool_leaves_on_its_thread_reaches_no_later_call():
    local = threading.local()

    def log_in(user: str):
        before, local.user = getattr(local, "user", "nobody"), user
        return before

    assert {made(log_in).call({"user": f"user {n}"}).value for n in range(50)} == {"nobody"}


def test_the_program_fills_injected_arguments_and_the_config():
    def greet(word: str, user: Annotated[str, InjectedToolArg], config: RunnableConfig):
        return [word, user, config["tags"]]

    config = {"configurable": {"user": "ann"}, "tags": ["t"]}
    assert list(made(greet).parameters["properties"]) == ["word"]
    assert made(greet).call({"word": "hi"}, config).value == ["hi", "ann", ["t"]]
    assert "must give its argument 'user'" in made(greet).call({"word": "hi"}).text


def test_plain_functions_and_built_in_tools_import_no_heavy_library():
    Path("tools.py").write_text("def ping(host: str = 'a'):\n    return 'pong'")
    program = """
import sys
from pathlib import Path
from pengenuity.settings import load_settings
from pengenuity.tools.builtin import selection as builtin
from pengenuity.tools.adapters import python_files
from pengenuity.tools import toolbox
offered = builtin.builtin_tools(load_settings({"tools": {"search": "searxng", "search_url": "http://127.0.0.1:1"}}))
[ping], calculator = python_files.tools_in_file(Path("tools.py")), list(offered)[0]
results = ping.call({}).text, calculator.call({"expression": "2+2"}).text
print(*results, {"langchain_core", "httpx", "numpy"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "pong 4 set()\n"


async def test_an_async_tool_runs_on_the_callers_loop_and_cannot_stop_it():
    loop = asyncio.get_running_loop()

    async def is_home():
        return asyncio.get_running_loop() is loop

    async def leave():
        sys.exit(3)

    for thing in (is_home, tool(description="Where.")(is_home)):
        assert (await asyncio.to_thread(made(thing).call, {}, loop=loop)).value is True
    assert "tried to exit" in (await asyncio.to_thread(made(leave).call, {}, loop=loop)).text


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_an_async_tool_works_in_a_forked_child():
    async def ping():
        return "pong"

    def in_child():
        sys.exit(made(ping).call({}, timeout=10).text != "pong")

    assert made(ping).call({}).text == "pong"
    child = multiprocessing.get_context("fork").Process(target=in_child)
    child.start()
    child.join()
    assert child.exitcode == 0


def test_calls_run_side_by_side():
    together = threading.Barrier(4, timeout=10)
    meet, places = made(lambda: together.wait()), []
    threads = [threading.Thread(target=lambda: places.append(meet.call({}).value)) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(places) == [0, 1, 2, 3]


def test_the_pool_of_a_hung_tool_does_not_keep_the_command_alive():
    program = """
import sys, time
from concurrent.futures import ThreadPoolExecutor
from pengenuity.cli import app
from pengenuity.tools.adapters.conversion import function_tool
def command():
    print(function_tool(lambda: ThreadPoolExecutor().submit(time.sleep, 600).result()).call({}, timeout=0.2).unknown)
    sys.exit(3)
app.app = command
app.run_command_line()
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120, check=False)
    assert (ended.stdout, ended.returncode) == ("True\n", 3)


@pytest.mark.parametrize("number", [float("nan"), "Infinity", 10**5000], ids=["nan", "infinity", "huge"])
def test_a_number_that_json_cannot_hold_is_refused(number):
    assert "not finite" in made(double).call({"number": number}).text


def test_a_model_is_sent_nothing_that_says_nothing():
    def find(title: str, tags: list[str] = [], limit: int | None = None, page: int | None = 1):  # noqa: B006
        pass

    properties = {
        "title": {"type": "string"},
        "tags": {"items": {"type": "string"}, "type": "array"},
        "limit": {"type": "integer"},
        "page": {"anyOf": [{"type": "integer"}, {"type": "null"}], "default": 1},
    }
    assert made(find).lean_parameters == {"type": "object", "properties": properties, "required": ["title"]}


def test_arguments_in_the_branches_of_a_schema_are_offered_and_checked():
    by_id = {"properties": {"id": {"type": "integer"}}, "required": ["id"]}
    by_name = {"properties": {"name": {"type": "string"}}, "required": ["name"]}
    schema = {"oneOf": [{"$ref": "#/$defs/ById"}, by_name], "$defs": {"ById": by_id}}
    find = Tool("find", "", RemoteFunction(schema, lambda args: args))
    for same in (find, made(find.langchain)):
        offered = same.lean_parameters
        assert (list(offered["properties"]), "oneOf" in offered) == (["id", "name"], False)
        assert same.call({"id": "7"}).value == {"id": 7}
    assert "'name' is a required property" in find.call({}).text


def test_stored_procedures_still_know_the_built_in_tools(memory):
    with open_tools(memory, builtin=True) as tools:
        signatures = {found.name: found.signature for found in as_tools(tools)}
    assert (
        signatures.items()
        >= (
            {
                "calculator": "a03e56fbe9d538b4",
                "list_files": "475a85267b3f447f",
                "read_file": "04a1004bc9750fb9",
                "write_file": "62c6b6cfe337cb5f",
            }
        ).items()
    )
