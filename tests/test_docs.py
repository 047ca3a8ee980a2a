"""The manual is true: its programs run, its commands exist, and its links lead somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from pengenuity.cli.app import app
from tests.support.chat_server import ChatServer

ROOT = Path(__file__).parent.parent
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL]


def blocks(page, *languages):
    fence = rf"^```(?:{'|'.join(languages)})\n(.*?)^```$"
    return re.findall(fence, page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def command_lines(page):
    for block in blocks(page, "sh", "bash", "console"):
        for line in re.findall(r"^(?:\$ )?(?:\w+=\S+ )*pengenuity (.*)", block.replace("\\\n", " "), re.MULTILINE):
            yield shlex.split(line, comments=True)


def prose(page):
    """In code, a procedure's example looks like a link."""
    return re.sub(r"(?ms)^```.*?^```$|`[^`\n]+`", "", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def plain_reply(request):
    return next(
        ({key: []} for key in ("tasks", "facts") if request.wants(key)),
        {} if request.wants("day") else "The answer is 42.",
    )


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_the_programs_of_a_page_run(page):
    shutil.copytree(ROOT / "examples", "examples")
    Path("page.py").write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    with ChatServer(plain_reply) as server:
        done = subprocess.run([sys.executable, "page.py"], env=os.environ | server.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_commands_and_flags_exist():
    lines = [words for page in PAGES for words in command_lines(page)]
    assert lines
    for words in lines:
        command, rest = get_command(app), list(words)
        while rest and rest[0] in getattr(command, "commands", {}):
            command = command.commands[rest.pop(0)]
        assert len(rest) < len(words) or words == ["--help"], words
        known = {flag for parameter in command.params for flag in (*parameter.opts, *parameter.secondary_opts)}
        assert {word.split("=")[0] for word in rest if re.match(r"--?[a-z]", word)} <= known | {"--help"}, words


def test_links_lead_somewhere():
    links = [
        (page, target, anchor)
        for page in PAGES
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose(page))
    ]
    assert links
    for page, target, anchor in links:
        path = page.parent / target if target else page
        assert path.exists(), f"{page.name}: {target}"
        assert not anchor or anchor in anchors(path), f"{page.name}: {target}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in MANUAL if f"(docs/{page.name})" not in readme] == []
