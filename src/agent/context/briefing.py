"""What the model is told besides the goal: who it is, the user's rules, and what the three stores hold for a task."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from ...memory.beliefs import Beliefs
from ...memory.erasure import Eraser
from ...memory.forgetting.forget import forgotten_since
from ...memory.language.words import content_terms
from ...memory.profile import as_text, shown_profile
from ...memory.recollections import relevant, still_says, visible, within_budget
from ...memory.records import Record
from ...memory.store.store import Store
from ...procedures.offers import Nearby
from ...runs import events as ev
from ...runs.policy import Call
from ...runs.run import Run
from ...tools.shapes import described, recorded_shapes
from ...tools.tool import Tool
from ...tools.toolbox import ToolSet
from ..learning.lessons import Lessons
from ..offering import Offering
from ..prompts import prompt
from .loop_tools import RUN_CODE
from .tool_selection import first_tools


class Briefing:
    """`allowed` are the tools of `tool_set` that the agent's identity does not forbid."""

    def __init__(
        self,
        store: Store,
        tool_set: ToolSet,
        allowed: Mapping[str, Tool],
        earlier: Sequence[Run],
        offering: Offering,
        *,
        is_small: bool,
    ) -> None:
        self.earlier, self.offering = _without_forgotten(store, earlier), offering
        self._store, self._tool_set, self._allowed, self._is_small = store, tool_set, allowed, is_small

    def instructions(self, run: Run) -> str:
        """What depends on the goal comes last, so that the rest can be cached."""
        agent = self._store.settings.agent
        parts = [prompt("system", name=agent.name, role=agent.role), self.profile(run)]
        return "\n".join(filter(None, [*parts, Beliefs(self._store).in_words(run.goal)]))

    def profile(self, run: Run) -> str:
        return as_text(self._profile) if run.options.use_memory else ""

    @cached_property
    def _profile(self) -> list[Record]:
        return shown_profile(self._store)

    def recall(self, run: Run, task: ev.Task | None) -> ev.Recalled:
        """For a task, or with None for the goal. What the conversation holds already does not enter it again."""
        text = task.text if task else run.goal
        if not run.options.use_memory:
            return ev.Recalled(task=task.id if task else 0, tools=[] if task else self._first_tools(text))
        self._tool_set.register()
        near = Nearby([], [], is_close=False) if task else self.offering.nearby(run, self.earlier)
        told = {(m.id, m.text) for turn in (*self.earlier, run) for m in turn.memories if m not in self.gone}
        turns = tuple(turn.id for turn in (*self.earlier, run))  # an episode's id begins with its run's
        advice = [] if self._is_small else Lessons(self._store).before(text, 3)  # it takes a way that it is warned of
        found = (*advice, *relevant(self._store, text, self._profile, except_run=run.id))
        fresh = (m for m in found if (m.id, m.text) not in told and not (m.episode or m.id).startswith(turns))
        # A procedure makes its own look-ups, and an input's writer must not get what tools said of others.
        if run.input is not None or (near.is_close and any(offer.procedure for offer in near.offers)):
            fresh = (m for m in fresh if not m.episode)
        is_lean = self._is_small or near.is_close
        memories = within_budget(fresh, self._store.settings.agent.recall_tokens // (4 if is_lean else 1))
        self._store.uses.note(memory.id for memory in memories)
        tools = [] if task else self._first_tools(text, beside_procedure=near.is_close and not self._is_small)
        return ev.Recalled(task=task.id if task else 0, tools=tools, memories=memories, offers=near.offers)

    @cached_property
    def runs_code(self) -> bool:
        return not (self._is_small or Beliefs(self._store).identity().forbids(RUN_CODE))

    def description(self, tool: Tool, run: Run) -> str:
        """For code, it says what the tool returns. An input's run is shown nothing that other runs have read."""
        if not self.runs_code:
            return tool.description
        return described(tool, self._shapes if run.options.use_memory and not run.is_private else {})

    @cached_property
    def _shapes(self) -> dict[str, str]:
        return recorded_shapes(self._store)

    def find_tools(self, query: str, most: int) -> list[str]:
        named = [name for name in self._allowed if name in query.replace(",", " ").split()]
        return (
            named or [name for name in self._tool_set.rank(query, len(self._tool_set)) if name in self._allowed][:most]
        )

    @cached_property
    def gone(self) -> set[ev.Recollection]:
        """The memories that earlier runs of the thread were shown, and that no longer hold."""
        shown = [memory for run in self.earlier for memory in run.memories]
        found = visible(self._store, [memory.id for memory in shown])
        return {memory for memory in shown if not (memory.id in found and still_says(found[memory.id], memory.text))}

    def stale_call(self, run: Run, answer: str) -> Call | None:
        """The call behind a remembered result that the answer repeats, if nothing in this run has confirmed it."""
        from_tools = [memory for memory in run.memories if memory.episode]
        if not from_tools:
            return None
        fresh = " ".join([run.goal, *(step.text for step in run.steps if step.ok)])
        unconfirmed = set(content_terms(answer)) - set(content_terms(fresh))
        resting = [m.episode or "" for m in from_tools if unconfirmed.intersection(content_terms(m.text))]
        for episode in self._store.get_many(resting).values():
            tool, args = self._allowed.get(str(episode.details.get("tool"))), episode.details.get("args")
            if tool and tool.read_only and isinstance(args, dict) and all(s.tool != tool.name for s in run.steps):
                return Call(tool.name, args)
        return None

    def _first_tools(self, goal: str, *, beside_procedure: bool = False) -> list[str]:
        """A follow-up may not name what it is about, so it keeps the last run's tools."""
        most = self._store.settings.agent.tools_shown
        if len(self._allowed) <= most:
            return list(self._allowed)
        ranked = [name for name in self._tool_set.rank(goal, len(self._tool_set)) if name in self._allowed]
        in_use = [step.tool for run in self.earlier[-1:] for step in run.steps if step.tool in self._allowed]
        most = max(most // 3, 1) if beside_procedure else most
        return first_tools(goal, list(dict.fromkeys([*in_use, *ranked])), self._allowed, most)


def _without_forgotten(store: Store, earlier: Sequence[Run]) -> Sequence[Run]:
    """The journal keeps what was only forgotten, so that it can be restored. The model does not see it."""
    forgotten = forgotten_since(store, earlier[0].created_at) if earlier else []

    def cleared(run: Run) -> Run:
        if not (texts := [text for at, texts in forgotten if at >= run.created_at for text in texts]):
            return run
        eraser = Eraser(texts)
        copy = Run(run.id, eraser.applied(run.goal), run.thread, run.options, run.created_at, run.input)
        for event in run.events:
            copy.apply(event.model_validate(eraser.applied(event.model_dump(mode="json"))))
        return copy

    return list(map(cleared, earlier))
