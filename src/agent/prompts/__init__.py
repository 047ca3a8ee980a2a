"""The prompts, one file each."""

from functools import cache
from importlib.resources import files


def prompt(name: str, /, **values: object) -> str:
    return _template(name).format(**values).strip()


@cache
def _template(name: str) -> str:
    return files(__name__).joinpath(f"{name}.md").read_text(encoding="utf-8")
