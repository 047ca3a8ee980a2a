"""The commands that store, find and explain memories."""

from itertools import groupby
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...formats.text import shorten
from ..options import AsJson, Directory, MemoryId, Namespace, open_memory
from ..output import report

if TYPE_CHECKING:
    from ...memory.records import Record
    from ...memory.reports import Explanation

commands = typer.Typer()

Kind = Annotated[str | None, typer.Option("--kind", help="semantic, episodic, procedural or strategic")]
Type = Annotated[str | None, typer.Option("--type", "-t", help="A free label, such as preference or error.")]
Layer = Annotated[str | None, typer.Option("--layer", help="working, short or long")]
Tags = Annotated[list[str] | None, typer.Option("--tag", help="A tag. Repeatable.")]


@commands.command()
def remember(
    text: Annotated[str, typer.Argument(help="What to remember.")],
    type: Type = None,
    importance: Annotated[float | None, typer.Option("--importance", "-i", help="From 0 to 1. Default: 0.5")] = None,
    tags: Tags = None,
    at: Annotated[str | None, typer.Option(metavar="TIME", help="When it happened, as an ISO date or time.")] = None,
    kind: Kind = None,
    layer: Layer = None,
    ttl: Annotated[float | None, typer.Option(help="Seconds until it expires.")] = None,
    explicit: Annotated[bool, typer.Option("--explicit", help="A standing rule, kept and always shown.")] = False,
    fact: Annotated[
        tuple[str, str, str] | None, typer.Option(metavar="SUBJECT RELATION OBJECT", help="What the text states.")
    ] = None,
    into: Annotated[str | None, typer.Option(help="A shared namespace to write to.")] = None,
    directory: Directory = None,
    namespace: Namespace = None,
    as_json: AsJson = False,
) -> None:
    """Store a memory."""
    fields: dict[str, Any] = {"kind": kind, "type": type, "importance": importance, "tags": tags, "layer": layer}
    fields["details"] = dict(zip(("subject", "relation", "object"), fact, strict=True)) if fact else None
    with open_memory(directory, namespace) as memory:
        record = memory.remember(text, **fields, at=at, ttl=ttl, explicit=explicit, into=into)
    report(record, f"Remembered {record.id}", as_json)


@commands.command(context_settings={"ignore_unknown_options": True})  # a query may begin with a dash
def recall(
    query: Annotated[str, typer.Argument(help="Any text. `type:NAME` and `tag:NAME` in it are filters.")],
    k: Annotated[int, typer.Option("-k", help="How many.")] = 10,
    kind: Kind = None,
    type: Type = None,
    tags: Tags = None,
    any_tags: Annotated[list[str] | None, typer.Option("--any-tag", help="One of these tags. Repeatable.")] = None,
    layer: Layer = None,
    since: Annotated[str | None, typer.Option(metavar="TIME", help="Not before this ISO date or time.")] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Not after it.")] = None,
    as_of: Annotated[str | None, typer.Option(metavar="TIME", help="The facts that held then.")] = None,
    all_words: Annotated[bool, typer.Option("--all-words", help="Require every keyword.")] = False,
    min_relevance: Annotated[float, typer.Option(help="Leave out hits that are less relevant, from 0 to 1.")] = 0,
    directory: Directory = None,
    namespace: Namespace = None,
    as_json: AsJson = False,
) -> None:
    """Find memories, each with why it matched."""
    filters: dict[str, Any] = {"kind": kind, "type": type, "tags": tags, "any_tags": any_tags, "layer": layer}
    filters |= {"since": since, "until": until, "as_of": as_of}
    with open_memory(directory, namespace) as memory:
        hits = memory.recall(query, k, **filters, all_words=all_words, min_relevance=min_relevance)
    lines = [
        f"{shorten(hit.text, 500)}\n    {_labels(hit)}, score {hit.score:.2f}, relevance {hit.relevance:.2f}\n"
        f"    {'; '.join(hit.reasons)}"
        for hit in hits
    ]
    report(hits, "\n".join(lines) or "Nothing matches.", as_json)


@commands.command()
def profile(directory: Directory = None, namespace: Namespace = None, as_json: AsJson = False) -> None:
    """Show what holds now about the user: standing rules, preferences and facts, each with its id."""
    from ...memory.internals import store_of
    from ...memory.profile import heading, line, profile_records

    with open_memory(directory, namespace) as memory:
        known = profile_records(store_of(memory))
    parts = ("\n".join([title, *(f"{line(r)} ({r.id})" for r in group)]) for title, group in groupby(known, heading))
    report(known, "\n".join(parts) or "Nothing is known about the user yet.", as_json)


@commands.command()
def why(id: MemoryId, directory: Directory = None, namespace: Namespace = None, as_json: AsJson = False) -> None:
    """Trace a memory to its episode, tool call and run. Every change to it is shown too."""
    with open_memory(directory, namespace) as memory:
        explanation = memory.why(id)
    report(explanation, "\n".join(_explained(explanation)), as_json)


def _labels(record: "Record") -> str:
    labels = [record.id, record.kind, record.type, f"{record.at:%Y-%m-%d}", *(f"#{tag}" for tag in record.tags)]
    return ", ".join(filter(None, labels))


def _explained(explanation: "Explanation") -> list[str]:
    record, priority = explanation.memory, explanation.priority
    lines = [record.text, f"    {_labels(record)}, {record.layer}, {record.status}, used {record.uses} times"]
    if priority:
        parts = ", ".join(f"{name} {part:.2f}" for name, part in priority.parts.items())
        protection = f"; {priority.protection}" if priority.protection else ""
        lines.append(f"Priority {priority.score:.2f} ({parts}){protection}")
    for source in explanation.sources:
        lines += [f"File     {source.uri}"] if source.uri else []
        lines += [f"Episode  {source.episode.id}: {shorten(source.episode.text, 300)}"] if source.episode else []
        lines += [f"Call     step {source.step}, {source.tool}"] if source.tool else []
        lines += [f"Run      {source.run}: {shorten(source.goal or '', 200)}".removesuffix(": ")] if source.run else []
    lines += [f"Belief   {entry.belief}: {entry.state} ({entry.influence:+.3f})" for entry in record.resonance]
    for link in explanation.links:
        lines.append(f"Link     {link.type} ({link.direction}) {link.memory.id}: {shorten(link.memory.text, 80)}")
    for change in explanation.history:
        changed = (
            f"{name} {shorten(repr(old), 80)} -> {shorten(repr(new), 80)}"
            for name, (old, new) in change.changes.items()
        )
        lines.append(f"History  {change.at:%Y-%m-%d %H:%M} {'; '.join([change.reason, *changed])}")
    return lines
