"""What a run leaves in episodic memory as it goes. Each episode is stored by the same commit as its event."""

from collections.abc import Mapping
from functools import partial

from ...memory.learning.episodes import call_episode, embedded_as, store_episode, user_episode
from ...runs.ownership.lease import Lease, Write
from ...runs.run import Run, Step
from ...tools.outcome import Outcome
from ...tools.tool import Tool


def keep_words(run: Run, words: str, id: str = "goal") -> Write | None:
    if not run.remembers:
        return None
    episode = user_episode(run.id, words, id, run.thread, asked=run.asked.question if run.asked else "")
    # Without its speaker's name it is the text that was just searched for, whose vector is at hand.
    return partial(store_episode, episode=embedded_as(episode, len(episode.text)), group=run.id)


def keep_call(lease: Lease, tools: Mapping[str, Tool], step: Step, outcome: Outcome) -> tuple[str, Write] | None:
    """A procedure's hundredth read teaches nothing, so only its changes are kept, and no facts are drawn from them."""
    run, by_procedure = lease.run, step.decided.task is None
    # A stored goal with no first call would be recalled as something that the user told, and not asked for.
    is_routine = by_procedure and step.decided.read_only and not (run.recalled and step.number == 1)
    if is_routine or not (run.remembers and tools[step.tool].is_evidence):
        return None
    context = run.task.text if run.task else run.goal
    episode = call_episode(run.id, step.number, step.tool, step.args, outcome.ok, outcome.text, context)
    episode = embedded_as(episode, "") if by_procedure else episode
    return episode.id, partial(store_episode, episode=episode, group=None if by_procedure else run.id)
