"""The entry point of the `pengenuity` command. `python src/main.py` runs the goal in `AGENT_OBJECTIVE`."""

import importlib.util
import sys
from pathlib import Path


def main() -> None:
    # Absolute, because this file also runs as a script.
    from pengenuity.cli.app import run_command_line

    run_command_line()


def _import_own_folder() -> None:
    """Poetry installs only the dependencies, since it cannot give this folder another name."""
    spec = importlib.util.spec_from_file_location("pengenuity", Path(__file__).with_name("__init__.py"))
    assert spec and spec.loader
    sys.modules["pengenuity"] = package = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)


if __name__ == "__main__":
    if not __package__ and not sys.flags.safe_path:
        del sys.path[0]  # src/ itself: its folders would shadow users' modules of the same names
    if importlib.util.find_spec("pengenuity") is None:
        _import_own_folder()
    sys.argv[1:] = sys.argv[1:] or ["run"]
    main()
