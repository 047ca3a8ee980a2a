"""A small model's way through a goal: look up and answer what is asked, then make the changes that are commanded."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import cache, partial

from langchain_core.messages import AIMessage

from ...formats.text import cut
from ...memory.language.words import terms, words
from ...models.request import Action, Turn
from ...runs import events as ev
from ...runs.policy import Fail
from ...runs.run import Run, Step
from ...system import clock
from ...tools.tool import Tool
from .. import tasks
from ..answer_stream import AnswerStream
from ..context.briefing import Briefing
from ..run_model import RunModel
from .changing import Changes
from .commands import Command, Reading, read_goal
from .grounding import Known
from .limits import objection, rule_against
from .looking import LookUps
from .moves import CannotError, Moves, NextMove
from .offer import Offer
from .prompter import Prompter
from .results import as_prose
from .subjects import CALENDAR, CODE, subject_of
from .verbs import COMPOSING, tools_for, topic
from .weighing import settled

_EARLIER_TURNS = 3
_LONGEST_TURN = 400  # characters
_FOLLOW_UP = re.compile(r"^(?:and|what about|how about)\b|\b(?:he|she|it|its|they|him|her|his|them|their|that)\b", re.I)
_REMARK = re.compile(
    r"(?:translate|(?:re)?write|compose)\b.*|(?:remember|from now on|never|always)\b[^?]*"
    r"|(?!.*\b(?:need|want|wonder|would|forgot|tell|check|find|show|look|what|when|where|how|whether)\b)"
    r"(?:i|we|(?:my|our) [^?]* (?:is|are))\b[^?]*",
    re.I | re.S,
)
"""It tells something or asks for a text, so there is nothing to look up."""
_PERSONAL = re.compile(r"\b(?:i|me|my|mine|we|our)\b", re.I)


class Guide:
    """For one run."""

    def __init__(self, model: RunModel, tools: Mapping[str, Tool], briefing: Briefing, run: Run) -> None:
        self._prompter, self._tools = Prompter(model, briefing.instructions(run)), tools
        self._profile = briefing.profile(run)
        self._rank = cache(partial(briefing.find_tools, most=len(tools)))
        self._turns = [
            (
                cut(past.goal, _LONGEST_TURN),
                cut(past.answered.answer if past.answered else "(Not done.)", _LONGEST_TURN),
            )
            for past in briefing.earlier[-_EARLIER_TURNS:]
        ]

    def take_turn(self, run: Run, shown: Sequence[Action], stream: AnswerStream | None) -> Turn | Fail:
        look_ups = LookUps(Offer.of(run.goal, self._tools, shown), Moves(run), self._prompter, self._rank)
        attempt = _Attempt(run, look_ups, self._profile, self._turns)
        lines: list[str] = []
        try:
            for line in attempt.lines(stream):
                lines.append(line)  # one by one, so that a failure reports what was done before it
        except NextMove as move:
            return Turn(AIMessage("", tool_calls=[asdict(move.call)]), [move.call], "")
        except CannotError as error:
            return Fail("\n".join([*lines, str(error).strip()]))
        return Turn(AIMessage(answer := "\n".join(lines)), [], answer)


class _Attempt:
    def __init__(self, run: Run, look_ups: LookUps, profile: str, turns: list[tuple[str, str]]) -> None:
        self._run, self._look_ups, self._profile, self._turns = run, look_ups, profile, turns
        self._offer, self._moves, self._prompter = look_ups.offer, look_ups.moves, look_ups.prompter
        # It would repeat what a tool once said.
        self._notes = [m.text for m in run.memories if m.kind in ("semantic", "episodic") and not m.episode]
        self._notes += [task.result for task in run.tasks if task.result and task.text != run.goal]
        self._found = [step for step in self._moves.steps_of_others if step.ok]

    def lines(self, stream: AnswerStream | None) -> Iterator[str]:
        goal, task = self._run.goal, tasks.listed_task(self._run)
        reading = read_goal(goal, self._offer.changers)  # never a task, which the model may have written
        if not (commands := self._with_tools(reading)):
            yield self._answer(task.text if task else goal, self._offer.procedures, stream)
            return
        self._require_clean_start()
        yield from (self._answer(question, (), None) for question in reading.questions)
        for number, (command, tools) in enumerate(commands):
            background = "\n".join(self._background(command.text))
            changes = Changes(self._look_ups, self._moves, self._prompter, goal, background)
            yield from changes.carry_out(number, command, tools, self._known(command.text))

    def _with_tools(self, reading: Reading) -> list[tuple[Command, list[Action]]]:
        """All commands or none, since half of a request may be worse than nothing."""
        if reading.unclear:
            raise CannotError(
                f'I cannot tell the condition in "{reading.unclear[0]}", so I changed nothing. '
                "Give one condition, with a comma after it."
            )
        found = [(c, tools_for(c.verb, c.text, self._offer.changers)) for c in reading.commands]
        if beyond := [command.text for command, tools in found if not tools and command.verb not in COMPOSING]:
            raise CannotError(f'None of my tools fits "{beyond[0]}", so I changed nothing.')
        found = [(command, tools) for command, tools in found if tools]
        for command, tools in found:
            if reason := objection(command, tools, clock.local_now().date()):
                raise CannotError(f'I did not do "{command.text}", and changed nothing. {reason}')
            if rule := rule_against(command, tools, self._profile.splitlines()):
                reply = self._moves.ask(command, f'You told me: {rule} Shall I "{command.text}"? Say yes or no.')
                if words(reply) not in (["yes"], ["y"], ["yes", "please"]):
                    raise CannotError(f"I changed nothing, because of your rule: {rule}")
        return found

    def _require_clean_start(self) -> None:
        """What made a procedure stop is a judgment, and what another has changed must not be changed again."""
        if stop := next((event for event in self._run.events if isinstance(event, ev.HandedOver)), None):
            raise CannotError(f"The procedure stopped: {stop.reason}. A small model does not take over its changes.")
        if any(not step.decided.read_only for step in self._moves.steps_of_others):
            raise CannotError("This run has made changes already, and a small model does not take them over.")

    def _answer(self, question: str, procedures: Sequence[Action], stream: AnswerStream | None) -> str:
        background = self._background(question)
        steps: list[Step] = []
        needs_records = self._needs_records(question, procedures)
        if needs_records:
            prompt = "\n".join([*background, question])
            steps = self._look_ups.make(question, prompt, self._known(question), procedures)
        self._found += [step for step in steps if step.ok]
        if self._found and (answer := settled(question, self._found, self._prompter)):
            return answer
        is_unknown = needs_records and not self._found and not self._remembers(question)
        if is_unknown and (CODE.search(question) or self._prompter.needs_records(question)):
            raise CannotError(steps[0].text if steps else self._why_not(question))
        now = clock.local_now()
        date = [f"It is {now:%A}, {now.day} {now:%B %Y, %H:%M}."] if CALENDAR.intersection(terms(question)) else []
        if not self._found and (_REMARK.fullmatch(question) or not self._remembers(question)):
            return self._prompter.talk(self._turns, "\n".join([*date, question]), stream)
        facts = "\n".join([*date, *background, as_prose(self._found, question)]).strip()
        return self._prompter.answer(facts, question, stream)

    def _needs_records(self, question: str, procedures: Sequence[Action]) -> bool:
        tools, search = [*self._offer.look_ups, *procedures], self._offer.search
        asked = subject_of(question)
        if _REMARK.fullmatch(question):
            return False
        if any(asked & topic(tool) for tool in tools) or any(tool.name == "calculator" for tool in tools):
            return True
        if not (tools or self._offer.changers) or (self._remembers(question) and _PERSONAL.search(question)):
            return False
        has_documents = search is not None and search.name != "web_search" and len(asked) > 1
        is_ours = bool(tools and (self._is_follow_up(question) or re.search(r"\b(?:my|our|we)\b", question, re.I)))
        return has_documents or is_ours or self._prompter.needs_records(question)

    def _is_follow_up(self, text: str) -> bool:
        return bool(self._turns and _FOLLOW_UP.search(text))

    def _remembers(self, question: str) -> bool:
        said = " ".join([self._profile, *self._notes, *(text for turn in self._turns for text in turn)])
        return bool(
            self._notes or subject_of(question) & subject_of(said) or (self._profile and _PERSONAL.search(question))
        )

    def _why_not(self, question: str) -> str:
        closed = [tool.name for tool in self._offer.changers if subject_of(question) & topic(tool)]
        hint = (
            f" If {' or '.join(closed)} only reads, declare it read-only."
            if closed and not self._offer.look_ups
            else ""
        )
        return f"I found no way to look that up with my tools and what you gave me.{hint}"

    def _background(self, text: str) -> list[str]:
        """Only what may bear on `text`: it takes its values from any line in sight."""
        is_about = subject_of(text)
        profile = [line for line in self._profile.splitlines() if _PERSONAL.search(text) or is_about & subject_of(line)]
        turns = [turn for turn in self._turns if is_about & subject_of(" ".join(turn)) and not CODE.search(text)]
        turns = self._turns if self._is_follow_up(text) else turns
        return [
            *profile,
            *self._notes,
            *(f"Earlier, the user said: {goal}\nThe reply: {answer}" for goal, answer in turns),
        ]

    def _known(self, request: str) -> Known:
        earlier = [text for turn in reversed(self._turns) for text in turn] if self._is_follow_up(request) else []
        context = [self._run.goal, *earlier, *self._background(request)]
        return Known(request, context, list(self._found), clock.local_now().date())
