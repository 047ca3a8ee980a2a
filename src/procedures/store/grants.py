"""Which call sites of one version may make their changes unattended, who said so, and under what conditions."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from ...system import clock

ANSWER = "return"
"""The site at which a program answers. Whatever vouches for a run of it grants this one too."""
EVERY_SITE = "*"
REVIEWS = 3
NEW_RULE = "a standing rule has not been weighed against it yet"

FILE, NOTE = "file:", "memory:"
"""How a workspace file and a memory are named among the documents of a `Basis`."""

Giver = Literal["person", "confirmed run", "agreeing runs", "reviews"]


class Grant(BaseModel):
    by: Giver
    at: datetime = Field(default_factory=clock.now)


class Basis(BaseModel):
    """What a program rests on, as digests."""

    tools: dict[str, str] = {}
    rules: list[str] = []
    documents: dict[str, str] = {}


class Grants(BaseModel):
    """They hold while the world is as `basis` says. A method's `now` is the world as it is."""

    sites: dict[str, Grant] = {}
    basis: Basis = Field(default_factory=Basis)
    weighed: list[str] = []
    """The later rules that were found not to bear on it."""
    reviews: dict[str, int] = {}
    """How many in a row have said yes, by site."""
    why_none: str = "it has not reproduced a confirmed run yet"
    needs_person: bool = False
    """Its code lacks a judgment that each run needs, so runs that went well show nothing."""

    @classmethod
    def of_person(cls, now: Basis) -> "Grants":
        return cls(sites={EVERY_SITE: Grant(by="person")}, basis=now)

    def lacking(self, site: str, now: Basis) -> str | None:
        """Why this site has no grant."""
        if not self.sites:
            return self.why_none
        if lapse := self.changed_document(now) or self._lapse(now):
            return lapse
        if self.new_rules(now):
            return NEW_RULE
        if self.sites.keys().isdisjoint((site, EVERY_SITE)):
            return f"no person, confirmed run or reviews have granted this call of {tool_of(site)}"
        return None

    def new_rules(self, now: Basis) -> list[str]:
        return [rule for rule in now.rules if rule not in self.basis.rules and rule not in self.weighed]

    def changed_document(self, now: Basis) -> str | None:
        changed = (name for name, known in self.basis.documents.items() if now.documents.get(name) != known)
        return next((f"the document {name} has changed or gone since it was written" for name in changed), None)

    def give(self, sites: Iterable[str], by: Giver, now: Basis) -> None:
        """Only a person can say that code still follows a document which has changed."""
        if not (self.needs_person or self.changed_document(now)):
            self._drop_lapsed(now)
            self.sites = {site: Grant(by=by) for site in sites} | self.sites

    def count_review(self, sites: Collection[str], now: Basis, *, is_yes: bool) -> None:
        self._drop_lapsed(now)
        for site in sites:
            self.reviews[site] = min(self.reviews.get(site, 0) + 1, REVIEWS) if is_yes else 0
        if earned := [site for site in sites if self.reviews[site] == REVIEWS]:
            self.give([*earned, ANSWER], "reviews", now)

    def withhold(self, why: str) -> None:
        """It has none from now on, until a person gives them."""
        self.sites, self.reviews, self.why_none, self.needs_person = {}, {}, why, True

    def _lapse(self, now: Basis) -> str | None:
        for name, known in self.basis.tools.items():
            if now.tools.get(name, known) != known:
                return f"the tool {name} has changed"
        if not set(self.basis.rules) <= set(now.rules):
            return "a rule that it was written under has been changed or withdrawn"
        return None

    def _drop_lapsed(self, now: Basis) -> None:
        if lapse := self._lapse(now):
            self.why_none = lapse if self.sites else self.why_none
            self.sites, self.reviews = {}, {}
            self.basis.tools |= now.tools
            self.basis.rules = [rule for rule in self.basis.rules if rule in now.rules]


def tool_of(site: str) -> str:
    return site.partition("#")[0]


def is_note(document: str) -> bool:
    return document.startswith(NOTE)
