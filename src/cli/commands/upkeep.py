"""The commands that look after the memory as a whole."""

from collections import Counter
from typing import Annotated

import typer

from ...formats.text import shorten
from ...memory.internals import store_of
from ..options import AsJson, Directory, Namespace, open_memory
from ..output import report, table
from ..run_options import Model

commands = typer.Typer()

DryRun = Annotated[bool, typer.Option("--dry-run", help="List what would be done, and change nothing.")]


@commands.command()
def stats(directory: Directory = None, namespace: Namespace = None, as_json: AsJson = False) -> None:
    """Show the health of the memories, procedures and index."""
    with open_memory(directory, namespace) as memory:
        found = memory.stats()
    health = [(h.kind, h.layer, h.count, f"{h.mean_importance:.2f}", f"{h.mean_uses:.1f}") for h in found.health]
    actions = [
        (a["action"], a["count"], *(f"{a[n]:.2f}" for n in ("mean", "variance", "best", "worst")))
        for a in found.actions
    ]
    index = found.vector_index
    lines = [
        f"Namespace {found.namespace}: {found.active} active, {found.archived} archived, {found.forgotten} forgotten",
        table(("KIND", "LAYER", "COUNT", "IMPORTANCE", "USES"), health) if health else "",
        table(("ACTION", "COUNT", "MEAN REWARD", "VARIANCE", "BEST", "WORST"), actions) if actions else "",
        "Procedures: {count}, with {successes} successes in {attempts} attempts".format(**found.procedures),
        f"Runs: {found.runs}. Passages: {found.documents}. Pending extractions: {found.pending_extractions}",
        f"Embedder: {found.embedder or 'none'}",
        f"Vector index: {index.index}, {index.mode}, {index.pending} changes pending. {index.detail}",
    ]
    report(found, "\n".join(filter(None, lines)), as_json)


@commands.command()
def cleanup(
    dry_run: DryRun = False, directory: Directory = None, namespace: Namespace = None, as_json: AsJson = False
) -> None:
    """Archive what has faded. What has long been archived is deleted."""
    with open_memory(directory, namespace) as memory:
        removals = memory.cleanup(dry_run=dry_run)
    rows = ((removal.action, removal.id, removal.reason) for removal in removals)
    totals = ", ".join(f"{action} {count}" for action, count in Counter(each.action for each in removals).items())
    listed = f"{table(('WOULD' if dry_run else 'DID', 'ID', 'WHY'), rows)}\nIn all: {totals}."
    report(removals, listed if removals else "Nothing to clean up.", as_json)


@commands.command()
def dedupe(
    dry_run: DryRun = False, directory: Directory = None, namespace: Namespace = None, as_json: AsJson = False
) -> None:
    """Merge true duplicates. `restore` undoes a merge."""
    with open_memory(directory, namespace) as memory:
        merges = memory.dedupe(dry_run=dry_run)
    lines = (
        f"{'Would merge' if dry_run else 'Merged'} {', '.join(merge.merged)} into {merge.kept}" for merge in merges
    )
    report(merges, "\n".join(lines) or "There are no duplicates.", as_json)


@commands.command()
def reflect(
    model: Model = None, directory: Directory = None, namespace: Namespace = None, as_json: AsJson = False
) -> None:
    """Store recurring patterns. With a model, also extract pending facts, merge, sum up and write procedures."""
    from ...jobs.upkeep import reflect_and_extract

    with open_memory(directory, namespace) as memory:
        done = reflect_and_extract(store_of(memory), model)
    counts = f"{len(done.patterns)} patterns, {len(done.promoted)} promoted, {len(done.extracted)} facts extracted"
    counts += f", {len(done.merged)} merged, {len(done.summaries)} summaries"
    lines = (
        f"{record.id}: {shorten(record.text, 150)}" for record in (*done.patterns, *done.extracted, *done.summaries)
    )
    report(done, "\n".join([*lines, *done.procedures, f"Read {done.read} new memories: {counts}."]), as_json)


@commands.command()
def reindex(directory: Directory = None, namespace: Namespace = None, as_json: AsJson = False) -> None:
    """Embed every memory again, and rebuild the index. Needed after a change of embedder."""
    from ...memory.memory import Memory

    with Memory(directory, namespace, reindex=True) as memory:
        found = memory.stats()
    text = f"Reindexed with {found.embedder}. {found.vector_index.pending} changes are pending."
    report({"embedder": found.embedder, "vector_index": found.vector_index}, text, as_json)


@commands.command()
def doctor(
    model: Model = None, directory: Directory = None, namespace: Namespace = None, as_json: AsJson = False
) -> None:
    """Check the database, embedder, index, triggers, model and search. With --model, also try a tool call."""
    from ...jobs.doctor import examine
    from ...settings.secrets import redact

    findings = list(examine(directory, namespace, model))
    is_well = all(finding.ok for finding in findings)
    lines = (f"{'ok  ' if finding.ok else 'FAIL'}  {finding.name}: {redact(finding.detail)}" for finding in findings)
    report({"ok": is_well, "checks": findings}, "\n".join(lines), as_json)
    raise typer.Exit(0 if is_well else 1)
