"""Running the real command line."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("pengenuity"))


class Cli:
    """Runs `pengenuity` in a new process, in the test's own folder."""

    def __call__(self, *args, code=0, env=None, stdin=""):
        done = subprocess.run(
            [COMMAND, *map(str, args)], env=os.environ | (env or {}), input=stdin, capture_output=True, text=True
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == code, done.stdout + done.stderr
        return done

    def json(self, *args, **options):
        return json.loads(self(*args, "--json", **options).stdout)


def wait_for(condition, seconds=90):
    give_up = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.05)
    return value
