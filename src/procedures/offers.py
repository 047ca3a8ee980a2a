"""For a goal in new words: the nearest procedures and earlier runs as tools, and what comes of calling one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..errors import InputError
from ..formats.text import shorten
from ..models.errors import ContextError, ReplyError
from ..runs import events as ev
from ..system import clock
from ..tools.tool import Tool
from .runtime.linking import link
from .starting import Start
from .store.library import Library
from .store.procedure import Procedure
from .store.solved_runs import SolvedRun, nearest, solved_among
from .writing.attempts import write_for
from .writing.author import Author

MORE_TO_DO = "more_to_do"
LIKE_EARLIER = "do_like_earlier"
CLOSE = 0.6
"""The relevance at which the goal is more likely than not of the same kind."""
_MOST_PROCEDURES, _MOST_SOLVED = 4, 3
_RIVAL_SHARE = 0.7  # of the best offer's relevance; one that has less is hardly ever taken
_MORE = {"type": "boolean", "description": "true if the goal asks for more than this"}


@dataclass(frozen=True)
class Nearby:
    offers: list[ev.Offer]
    solved: list[SolvedRun]
    is_close: bool
    """Whether the model will probably take an offer, and so needs little else."""


def nearby(
    library: Library, goal: str, tools: Mapping[str, Tool], in_use: Sequence[str], *, is_capable: bool, may_write: bool
) -> Nearby:
    """The procedures `in_use` come first, since a follow-up may not say what it is about."""
    hits = nearest(library.store, goal)
    solved = [each for each in solved_among(hits) if tools.keys() >= set(each.tools)]
    offers_writing = is_capable and may_write and LIKE_EARLIER not in tools
    unwritten = [each for each in solved if offers_writing and not each.declined]
    ids = [*in_use, *(hit.id for hit in hits)]
    usable = {
        procedure.id: offer
        for procedure in (library.with_ids(ids) if ids else ())
        if (offer := _offer(library, procedure, tools, is_capable=is_capable))
    }
    relevance = {hit.id: hit.relevance for hit in hits}
    best = max((relevance.get(id, 0) for id in (*usable, *(each.id for each in unwritten))), default=0)
    rivals = {*in_use, *(id for id in relevance if relevance[id] >= _RIVAL_SHARE * best)}
    offers = [offer for id, offer in usable.items() if id in rivals][:_MOST_PROCEDURES]
    if earlier := [each for each in unwritten if each.id in rivals][:_MOST_SOLVED]:
        offers.append(_offer_to_write(earlier))
    return Nearby(offers, solved, is_close=best >= CLOSE)


def take(offer: ev.Offer, request: ev.Request, goal: str, author: Author) -> Start:
    """The procedure that the model has asked for. Raises InputError, worded for the model."""
    library = author.library
    if offer.procedure:
        args = {name: value for name, value in request.args.items() if name != MORE_TO_DO}
        return Start.of(library, library.get(offer.procedure), args, author.tools)
    number = str(request.args.get("number"))
    chosen = dict(enumerate(offer.precedents, 1)).get(int(number)) if number.isdecimal() else None
    try:
        stored = write_for(author, chosen, goal, clock.local_now()) if chosen else None
    except (ReplyError, ContextError) as error:
        raise InputError(f"No program could be written ({error}). Do it with the other tools.") from None
    if stored is None or stored.waiting_args is None:
        raise InputError("No program could be written for this goal. Do it with the other tools.")
    return Start.of(library, stored.procedure, stored.waiting_args, author.tools)


def _offer(library: Library, procedure: Procedure, tools: Mapping[str, Tool], *, is_capable: bool) -> ev.Offer | None:
    """A small model chooses no side effect. Nor is a trace that nobody has vouched for stretched to other wordings."""
    program = procedure.program
    if procedure.runbook:
        return None  # it is for inputs, and a goal is none
    if procedure.retired or program.name in tools:
        return None
    if procedure.author == "tracer" and procedure.trust != "trusted":
        return None
    links = link(program, tools, library)
    if links.missing or (links.has_side_effects and not is_capable):
        return None
    schema = program.schema
    if is_capable:
        schema["properties"][MORE_TO_DO] = _MORE
    return ev.Offer(
        name=program.name,
        description=f"Tested procedure: prefer it if it fits exactly. {shorten(program.description, 500)}",
        parameters=schema,
        read_only=not links.has_side_effects,
        procedure=procedure.id,
    )


def _offer_to_write(solved: Sequence[SolvedRun]) -> ev.Offer:
    listed = "".join(f"\n{number}. {shorten(each.goal, 500)}" for number, each in enumerate(solved, 1))
    return ev.Offer(
        name=LIKE_EARLIER,
        description="If no procedure fits, and the goal is the same job as one of these earlier goals with other "
        f"values or in other words, call this first and alone. It does the whole goal.{listed}",
        parameters={"type": "object", "properties": {"number": {"type": "integer"}}, "required": ["number"]},
        precedents=[each.id for each in solved],
    )
