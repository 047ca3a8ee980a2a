"""Running the real command line."""

import atexit
import json
import multiprocessing
import os
import subprocess
import sys
import threading
import time
from pathlib import Path
from tempfile import TemporaryDirectory

COMMAND = str(Path(sys.executable).with_name("pengenuity"))
STREAMS = ("stdin", "stdout", "stderr")

# Importing these takes longer than most commands, so each command is forked from a process that has done it.
_LIBRARIES = "chromadb.api.rust genai_prices.data jsonschema langchain_openai openai.resources.chat pytest"
_OWN = "agent.model_policy api cli.app jobs.batch.running procedures.runbooks.building"
_forking = multiprocessing.get_context("forkserver")
_forking.set_forkserver_preload([*_LIBRARIES.split(), *(f"pengenuity.{name}" for name in _OWN.split())])


class Cli:
    """Runs `pengenuity` in a new process, in the test's own folder."""

    def __call__(self, *args, code=0, env=None, stdin=""):
        args, env = list(map(str, args)), os.environ | (env or {})
        done = _forked(args, env, stdin)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == code, done.stdout + done.stderr
        return done

    def json(self, *args, **options):
        return json.loads(self(*args, "--json", **options).stdout)


def _forked(args, env, stdin):
    with TemporaryDirectory() as name:
        files = [Path(name, stream) for stream in STREAMS]
        files[0].write_text(stdin)
        process = _forking.Process(target=_be_the_command, args=(args, env, files))
        process.start()
        try:
            process.join()
        finally:
            process.kill()
        return subprocess.CompletedProcess(args, process.exitcode, files[1].read_text(), files[2].read_text())


def _be_the_command(args, env, files):
    from pengenuity.main import main

    for descriptor, file in enumerate(files):
        os.dup2(os.open(file, os.O_RDWR | os.O_CREAT), descriptor)
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    sys.argv = [COMMAND, *args]
    try:
        main()
    finally:  # as the interpreter would, which multiprocessing leaves out
        threading._shutdown()
        atexit._run_exitfuncs()


def wait_for(condition, seconds=90):
    give_up = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.05)
    return value
