"""Procedures of older formats. Format 1 kept a list of steps, and format 2 a state where there are now grants."""

import logging
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from alembic.operations import Operations
from sqlalchemy import JSON, Connection, Text, cast, column, inspect, select, table, update

from ..memory.tables.records import records
from ..procedures.source.python_text import function_name
from ..procedures.store.figures import Account, Entry
from ..procedures.store.grants import ANSWER, EVERY_SITE, REVIEWS, Basis, Grant, Grants
from ..procedures.store.procedure import BY_HAND, PROCEDURE, Procedure, Version, signature
from ..procedures.store.recording import Recording
from ..procedures.store.rows import Rows
from ..procedures.store.transfer import Packed, add
from ..procedures.tables import procedures, versions
from ..runs.tables import run_events
from ..storage.schema import Moment
from ..system import clock
from .step_lists import convert, convert_replay

logger = logging.getLogger(__name__)

Data = Mapping[str, Any]

_TRACED = "it repeats a run's changes without knowing why they were right"
_NOW_A_DRAFT = (
    "The procedure %s%s makes changes that no person is known to have approved, so it is now a draft. "
    "To let it run unattended, read it with `pengenuity procedures %s`, and then add --approve."
)
_TESTS_KEPT = 3  # from then on, a confirmed run left no test behind
_FIGURES = ("runs", "hand_overs", "wrong", "seconds", "tokens_saved")
_OLD_PROCEDURES = table("procedures", *map(column, ("namespace", "id", *_FIGURES)), column("data", JSON))
_WRITING_COSTS = table("writing_costs", *map(column, ("namespace", "id", "run", "tokens")), column("at", Moment))


def to_format_2(op: Operations) -> None:
    """Such a store has just been given today's tables, so its procedures go straight to today's form."""
    connection = op.get_bind()
    query = select(records.c.namespace, records.c.id, records.c.details).order_by(records.c.key)
    for row in connection.execute(query.filter_by(kind="procedural", type=PROCEDURE)).all():
        if old := _from_steps(row.id, row.details):
            add(connection, row.namespace, _with_grants(old, [], row.namespace), [])
            Account(connection, row.namespace).add(_figures_so_far(old))


def to_format_3(op: Operations) -> None:
    connection = op.get_bind()
    _convert_replays(connection)
    if not inspect(connection).has_table(_WRITING_COSTS.name):
        return  # it was of format 1
    found = connection.execute(select(_OLD_PROCEDURES)).mappings().all()
    op.drop_table(procedures.name)
    procedures.create(connection)
    for row in found:
        old = row["data"] | {"id": row["id"], "figures": {name: row[name] for name in _FIGURES}}
        rows = Rows(connection, row["namespace"], row["id"])
        history, tests = rows.versions(), rows.recordings()
        is_approved = _was_approved(old, history, tests, _ends(connection, row["namespace"], tests))
        procedure = _with_grants(old, history, row["namespace"], is_approved=is_approved)
        rows.put(procedure)
        rows.index(procedure)
        for version in (each for each in history if each.grants):
            granted = update(versions).values(grants=version.model_dump(mode="json")["grants"])
            connection.execute(granted.filter_by(namespace=row["namespace"], id=row["id"], number=version.number))
        Account(connection, row["namespace"]).add(_figures_so_far(old))
    for row in connection.execute(select(_WRITING_COSTS)).mappings().all():
        Account(connection, row["namespace"]).add(_writing(dict(row)))
    op.drop_table(_WRITING_COSTS.name)


def export_to_format_2(lines: list[dict[str, Any]]) -> None:
    for line in (line for line in lines if line.get("memory", {}).get("type") == PROCEDURE):
        if old := _from_steps(line["memory"]["id"], line["memory"].get("details", {})):
            line["procedure"] = {"standing": old}


def export_to_format_3(lines: list[dict[str, Any]]) -> None:
    events = [line["run_events"] for line in lines if "run_events" in line]
    ended = {event["run"]: datetime.fromisoformat(event["data"]["at"]) for event in events}
    for line in lines.copy():
        if old := (line.get("procedure") or {}).pop("standing", None):
            history = [Version.model_validate(each) for each in line["procedure"].get("versions", [])]
            tests = [Recording.model_validate(each) for each in line["procedure"].get("recordings", [])]
            procedure = _with_grants(old, history, is_approved=_was_approved(old, history, tests, ended))
            line["procedure"] |= Packed(current=procedure, versions=history, recordings=tests).model_dump(mode="json")
            lines.append({"procedure_figures": _figures_so_far(old).model_dump(mode="json")})
        elif "writing_costs" in line:
            line["procedure_figures"] = _writing(line.pop("writing_costs")).model_dump(mode="json")
        elif "run_events" in line:
            _convert_replay(line["run_events"]["data"])


def _with_grants(
    old: Data, history: Sequence[Version], namespace: str | None = None, *, is_approved: bool = False
) -> Procedure:
    """From format 2's. Each earlier version in `history` that a person wrote gets its grants too."""
    kept = (
        "id",
        "source",
        "author",
        "version",
        "signatures",
        "verified_at",
        "unaided",
        "failure_points",
        "next_rewrite",
    )
    procedure = Procedure.model_validate({name: old[name] for name in kept if name in old})
    procedure.retired, procedure.grants = dict(old["objections"]), _grants(old)
    if history:
        procedure.written_at = history[-1].at
    for version in history[:-1]:
        version.grants = Grants(basis=Basis(tools=procedure.signatures), weighed=procedure.grants.weighed)
        if version.author == "person" and not procedure.retired:
            version.grants.sites = {EVERY_SITE: Grant(by="person", at=version.at)}
    if procedure.author == "tracer" and procedure.acts and is_approved:
        procedure.grants.sites[EVERY_SITE].by = "person"
    elif procedure.author == "tracer" and procedure.acts:
        procedure.grants.withhold(old["doubt"] if old["is_held"] else _TRACED)
        if not procedure.retired:
            place = f" in the namespace {namespace!r}" if namespace else ""
            logger.warning(_NOW_A_DRAFT, procedure.name, place, procedure.id)
    return procedure


def _grants(old: Data) -> Grants:
    grants = Grants(basis=Basis(tools=old["signatures"]), weighed=old.get("rules", []), needs_person=old["is_held"])
    at, sites = old.get("verified_at") or clock.now(), old.get("sites")
    if old["doubt"]:
        grants.why_none = old["doubt"]
    elif sites is None:
        grants.sites = {EVERY_SITE: Grant(by="confirmed run" if old["author"] == "tracer" else "person", at=at)}
    else:
        proven = [site for site, count in sites.items() if count >= REVIEWS]
        grants.sites = {site: Grant(by="confirmed run", at=at) for site in (*proven, ANSWER)}
    return grants


def _was_approved(
    old: Data, history: Sequence[Version], tests: Sequence[Recording], ended: Mapping[str, datetime]
) -> bool:
    """Format 2 did not note approvals. One shows as a verification that no run, review or demonstration explains.

    `ended` has the time of each run's last event.
    """
    if old["doubt"] or not (history and old.get("verified_at")) or old["go_aheads"] or len(tests) >= _TESTS_KEPT:
        return False
    verified, written = datetime.fromisoformat(old["verified_at"]), history[-1].at
    runs_had_ended = all(test.is_taught or ended.get(test.run, verified) < verified for test in tests)
    return written < verified and runs_had_ended and all(test.now <= written for test in tests)


def _figures_so_far(old: Data) -> Entry:
    at = old.get("verified_at") or clock.now()
    return Entry.model_validate({"entry": f"{old['id']} so far", "id": old["id"], "at": at, **old["figures"]})


def _writing(cost: Data) -> Entry:
    """What it cost is in its procedure's figures already."""
    return Entry(entry=cost["id"], run=cost["run"], at=cost["at"], writing_tokens=cost["tokens"])


def _from_steps(id: str, details: Data) -> Data | None:
    """As format 2 had it. A memory without steps is a user's own note, and stays just that."""
    if "steps" not in details:
        return None
    if (converted := convert(details)) is None:
        logger.warning("The steps of %s make no program. It stays a memory, and is not run.", id)
        return None
    attempts, unaided = details.get("attempts", 0), details.get("unaided") or {}
    return {
        "id": id,
        "source": converted.source,
        "author": "tracer",
        "doubt": converted.doubt,
        "is_held": bool(converted.doubt),
        "objections": {BY_HAND: "it was retired after bad feedback"} if details.get("retired") else {},
        "signatures": {
            function_name(step["tool"]): signature(step["signature"], read_only=step["read_only"])
            for step in details["steps"]
        },
        "unaided": unaided,
        "failure_points": details.get("failure_points", {}),
        "figures": {
            "runs": attempts,
            "wrong": attempts - details.get("successes", 0),
            "seconds": attempts * details.get("mean_duration", 0),
            "tokens_saved": details.get("replays", 0) * unaided.get("tokens", 0),
        },
    }


def _ends(connection: Connection, namespace: str, tests: Sequence[Recording]) -> dict[str, datetime]:
    query = select(run_events).filter_by(namespace=namespace).where(run_events.c.run.in_([test.run for test in tests]))
    return {
        row.run: datetime.fromisoformat(row.data["at"])
        for row in connection.execute(query.order_by(run_events.c.number))
    }


def _convert_replays(connection: Connection) -> None:
    for row in connection.execute(select(run_events).where(cast(run_events.c.data, Text).contains('"wording"'))).all():
        if _convert_replay(row.data):
            converted = update(run_events).values(data=row.data)
            connection.execute(converted.filter_by(namespace=row.namespace, run=row.run, number=row.number))


def _convert_replay(event: dict[str, Any]) -> bool:
    """A run that began with a list of steps goes on with source. Format 2 left such events as they were."""
    if event["type"] != "replaying" or "source" in event["replay"]:
        return False
    source, args = convert_replay(event["replay"])
    now = datetime.fromisoformat(event["at"]).astimezone(clock.zone())
    event["replay"] |= {"source": source, "args": args, "now": now.isoformat()}
    return True
