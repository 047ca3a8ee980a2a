"""The entry point of the `pengenuity` command. `python src/main.py` runs the goal in `AGENT_OBJECTIVE`."""

import sys


def main() -> None:
    # Absolute, because this file also runs as a script.
    from pengenuity.cli.app import run_command_line

    run_command_line()


if __name__ == "__main__":
    if not __package__ and not sys.flags.safe_path:
        del sys.path[0]  # src/ itself: its folders would shadow users' modules of the same names
    sys.argv[1:] = sys.argv[1:] or ["run"]
    main()
