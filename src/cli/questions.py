"""Asking at the terminal: about a call that needs permission, or the model's own question."""

import json
import sys
from typing import Any

from .output import notify


def is_attended() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def ask_approval(tool: str, args: dict[str, Any]) -> bool | dict[str, Any] | None:
    notify(f"{tool} asks to run with:\n{json.dumps(args, indent=2, ensure_ascii=False)}")
    while reply := _read("Approve, edit or reject? [a/e/r] "):
        choice = reply.strip().lower()
        if choice in ("a", "approve", "y", "yes", "r", "reject", "n", "no"):
            return choice[0] in "ay"
        if choice in ("e", "edit") and (changes := _edits()) is not None:
            return args | changes
    return None


def ask_question(question: str) -> str | None:
    """None at the end of the input."""
    notify(question)
    while reply := _read("Your reply: "):
        if reply.strip():
            return reply
    return None


def _edits() -> dict[str, Any] | None:
    try:
        return dict(json.loads(_read('The arguments to change, as JSON such as {"path": "notes.txt"}: ')))
    except (ValueError, TypeError):
        notify("That is not a JSON object.")
        return None


def _read(question: str) -> str:
    print(question, end="", file=sys.stderr, flush=True)
    return str(sys.stdin.readline())
