"""The commands `beliefs` and `identity`."""

from typing import Annotated, Any

import typer

from ...memory.internals import store_of
from ..options import AsJson, Directory, Namespace, open_memory
from ..output import report, table

commands = typer.Typer()
beliefs = typer.Typer(help="List, set and remove the agent's beliefs.", no_args_is_help=True)
commands.add_typer(beliefs, name="beliefs")

Name = Annotated[str, typer.Argument(help="The belief's name.")]


@beliefs.command("list")
def list_beliefs(directory: Directory = None, namespace: Namespace = None, as_json: AsJson = False) -> None:
    """List the beliefs."""
    from ...memory.beliefs import Beliefs

    with open_memory(directory, namespace) as memory:
        found = Beliefs(store_of(memory)).all()
    rows = ((b.name, b.category, f"{b.confidence:.2f}", f"{b.stability:.2f}", b.statement) for b in found)
    text = table(("NAME", "CATEGORY", "CONFIDENCE", "STABILITY", "STATEMENT"), rows)
    report(found, text if found else "There are no beliefs. Add one with `beliefs set`.", as_json)


@beliefs.command("set")
def set_belief(
    name: Name,
    statement: Annotated[str | None, typer.Argument(help="What is believed.")] = None,
    category: Annotated[str | None, typer.Option(help="A free label.")] = None,
    confidence: Annotated[float | None, typer.Option(help="From 0 to 1.")] = None,
    valence: Annotated[float | None, typer.Option(help="From -1 to 1.")] = None,
    stability: Annotated[float | None, typer.Option(help="From 0 to 1. At 1, no evidence moves it.")] = None,
    activation: Annotated[list[str] | None, typer.Option(help="A word that brings it into play. Repeatable.")] = None,
    favour: Annotated[list[str] | None, typer.Option(help="Raise memories with this word or tag. Repeatable.")] = None,
    avoid: Annotated[list[str] | None, typer.Option(help="Lower those with this one. Repeatable.")] = None,
    hide: Annotated[list[str] | None, typer.Option(help="Leave out those with this one. Repeatable.")] = None,
    directory: Directory = None,
    namespace: Namespace = None,
    as_json: AsJson = False,
) -> None:
    """Add a belief, or change fields of one."""
    from ...memory.beliefs import Beliefs

    fields = _given(statement=statement, category=category, confidence=confidence, valence=valence, stability=stability)
    fields |= _given(activation=activation, favour=favour, avoid=avoid, hide=hide)
    with open_memory(directory, namespace) as memory:
        report(Beliefs(store_of(memory)).set(name, fields), f"Set the belief {name}", as_json)


@beliefs.command("remove")
def remove_belief(
    name: Name, directory: Directory = None, namespace: Namespace = None, as_json: AsJson = False
) -> None:
    """Remove a belief."""
    from ...memory.beliefs import Beliefs

    with open_memory(directory, namespace) as memory:
        Beliefs(store_of(memory)).remove(name)
    report({"removed": name}, f"Removed the belief {name}", as_json)


@commands.command()
def identity(
    field: Annotated[str | None, typer.Argument(help="A field to set, such as purpose or forbidden_tools.")] = None,
    values: Annotated[list[str] | None, typer.Argument(help="Its value, or a list's values. None clears it.")] = None,
    directory: Directory = None,
    namespace: Namespace = None,
    as_json: AsJson = False,
) -> None:
    """Show the agent's identity, or set one field of it."""
    from ...memory.beliefs import Beliefs

    with open_memory(directory, namespace) as memory:
        state = Beliefs(store_of(memory))
        found = state.identity()
        if field:
            name = field.replace("-", "_")
            is_list = isinstance(getattr(found, name, None), tuple)
            found = state.set_identity({name: values or [] if is_list else " ".join(values or ())})
    rows = (
        (name, ", ".join(value) if isinstance(value, tuple) else "" if value is None else value)
        for name, value in found
    )
    report(found, table(("FIELD", "VALUE"), rows), as_json)


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
