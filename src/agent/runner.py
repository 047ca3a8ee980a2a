"""Drives runs. The command line, the Python API, batches and the web app all come through here."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cache, partial
from typing import TYPE_CHECKING, Any, Self

from ..errors import InputError, OutageError, PengenuityError, ProviderError, did_you_mean
from ..memory.beliefs import Beliefs
from ..memory.internals import store_of
from ..memory.memory import Memory
from ..models.errors import AccountError, DeadlineError, StoppedError
from ..models.gateway import Gateway
from ..models.money.ledger import Ledger
from ..procedures.policy import ProcedurePolicy
from ..procedures.runtime.asking import Model
from ..procedures.starting import direct_call
from ..procedures.store.library import Library
from ..runs import events as ev
from ..runs.caller import Caller
from ..runs.execution.budget import Budget, PauseError
from ..runs.execution.executor import Executor
from ..runs.execution.spans import run_span
from ..runs.journal import Journal
from ..runs.ownership.lease import Lease, LeaseLostError
from ..runs.policy import Policy
from ..runs.result import RunResult, result_of
from ..runs.run import FINAL, Run, RunOptions
from ..settings import Settings
from ..settings.validation import validated
from ..tools.sources import ToolSources
from ..tools.tool import Tool
from ..tools.toolbox import Toolbox, ToolSet, tool_set
from .answer_stream import AnswerStream
from .ending import Ending
from .learning.debrief import Debrief
from .learning.episodes import keep_call
from .loop import record_reply, require_open, run_loop
from .new_rules import objection, rule_marks
from .offering import Offering
from .resuming import lacking_tools
from .run_model import RunModel
from .snippets.policy import SnippetPolicy

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

    from ..procedures.runbooks.building import Builder
    from ..tools.adapters.conversion import ToolLike

CTRL_C = "It was interrupted with Ctrl-C."
_THREAD_RUNS = 30
_NOBODY = Caller()


def run_options(settings: Settings, **given: Any) -> RunOptions:
    """The budgets of the settings, with what is given instead."""
    defaults = settings.agent.model_dump(
        include={"max_steps", "max_calls", "max_tokens", "max_cost", "timeout", "retries"}
    )
    return validated(
        RunOptions, defaults | {name: value for name, value in given.items() if value is not None}, "A run"
    )


class Runner:
    """Threads may share one, each with its own run."""

    def __init__(
        self, memory: Memory, tools: "Iterable[ToolLike] | Toolbox | ToolSet", model: "str | BaseChatModel | None"
    ) -> None:
        self.store = store_of(memory)
        self.journal = Journal(self.store)
        self.library = Library(self.store)
        self.gateway = Gateway.of(self.store, model)
        self.gateway.validate()
        self.tools = tool_set(tools, memory)

    @classmethod
    @contextmanager
    def open(cls, memory: Memory, options: RunOptions) -> Iterator[Self]:
        """With the model and the tools that the options name."""
        with (options.sources or ToolSources()).open(memory) as tools:
            runner = cls(memory, tools, options.model)
            runner.check_allowed(options.allow)
            yield runner

    def check_allowed(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.tools:
                raise InputError(f"There is no tool {name!r:.100} to allow.{did_you_mean(name, self.tools)}")
            if self.tools[name].always_asks:
                raise InputError(f"{name} cannot be allowed: each of its calls needs its own approval.")

    def builder(self, on_progress: Callable[[str], None] | None = None) -> "Builder":
        """For one build or correction of a runbook's program."""
        from ..procedures.runbooks.building import Builder

        return Builder(self.library, self._allowed_tools(), self.gateway, rank=self.tools.rank, on_progress=on_progress)

    def create_for_procedure(self, name: str, args: Mapping[str, object], options: RunOptions) -> str:
        """Queue a run of one procedure, and return its id."""
        goal, input, call = direct_call(self.library, name, args, self.tools)
        return self.journal.create(goal, options.model_copy(update={"procedure": call}), input=input)

    def require_tools(self, run: Run) -> None:
        if lacking := lacking_tools(run, self.tools):
            raise InputError(f"The run {run.id} needs tools that are lacking here: {', '.join(lacking)}.")

    def reply(self, name: str, text: str, asked: int | None = None) -> None:
        """Answer the question that a run waits with, whose event has the number `asked`. It goes on when driven."""
        require_open(self.journal.load(name), asked)
        with self.journal.claim(name) as lease:
            require_open(lease.run, asked)
            record_reply(lease, text)

    def drive(self, run: str | Lease, caller: Caller = _NOBODY, *, options: RunOptions | None = None) -> RunResult:
        """Take a run, by its name or its lease, as far as it can go. Ctrl-C is recorded, and raised again."""
        with self.journal.claim(run) if isinstance(run, str) else run as lease:
            if lease.run.status in FINAL:
                return result_of(lease.run)
            self.require_tools(lease.run)
            lease.on_event = caller.on_event or lease.on_event
            if options and options != lease.run.options:
                lease.change_options(options)
            with run_span(lease, self.store.settings.agent.name, self.gateway.provider, self.gateway.name):
                self._advance(lease, caller)
        if lease.run.recalled:  # a procedure alone leaves nothing that cannot wait
            self.store.uses.settle()
            self.store.vectors.embed_own_writes()
        return result_of(lease.run)

    def _advance(self, lease: Lease, caller: Caller) -> None:
        run = lease.run
        budget = Budget(lease, caller.stop, Ledger(self.store.database, self.store.namespace).spent_today)
        try:
            lease.start_clock()
            lease.commit(ev.Started(run_id=run.id, goal=run.goal, resumed=bool(run.events), model=self.gateway.name))
            if run.options.refusal:
                lease.commit(ev.Ended(status="failed", reason=run.options.refusal))
            else:
                self._loop(lease, budget, caller)
        except (PauseError, ProviderError, StoppedError) as error:
            is_closing = bool(caller.stop and caller.stop.is_set()) and not lease.stop_requested
            lease.commit(_paused(error, budget, is_closing))
        except (KeyboardInterrupt, PengenuityError) as error:
            if lease.run.status == "running" and not isinstance(error, LeaseLostError):
                is_outage = isinstance(error, OutageError)
                lease.commit(ev.Ended(status="interrupted", reason=str(error) or CTRL_C, transient=is_outage))
            raise

    def _allowed_tools(self) -> dict[str, Tool]:
        identity = Beliefs(self.store).identity()
        return {name: tool for name, tool in self.tools.items() if not identity.forbids(name)}

    def _loop(self, lease: Lease, budget: Budget, caller: Caller) -> None:
        run, tools = lease.run, self._allowed_tools()
        model = RunModel(self.gateway, lease, budget, caller)
        stream = AnswerStream(lease.on_event) if caller.wants_tokens else None
        asked = Model(self.gateway, model.options, model.reader_options)
        earlier = cache(partial(self.journal.earlier_in_thread, run, _THREAD_RUNS))
        by_procedure = ProcedurePolicy(lease, budget, self.library, tools, asked, earlier)
        by_snippet = SnippetPolicy(lease, budget, tools, asked)
        with closing(by_procedure), closing(by_snippet):
            offering = Offering(lease, self.library, self.tools, tools, asked, by_procedure, caller.config)
            by_model = cache(partial(self._model_policy, lease, budget, model, tools, stream, offering, earlier))

            def policy_of(run: Run) -> Policy:
                """The model's is made anew when the rules have changed, since they are in its instructions."""
                return (
                    by_procedure if run.replaying else by_snippet if run.code else by_model(rule_marks(self.store, run))
                )

            if not (run.recalled or run.first_replay):
                by_procedure.route(run, partial(offering.write_for_runbook, lease, budget))
            run_loop(
                lease,
                policy_of,
                Executor(
                    lease,
                    budget,
                    tools,
                    caller,
                    partial(keep_call, lease, tools),
                    lambda: model.is_small,
                    lambda step: objection(self.store, lease.run, step),
                ),
                Ending(
                    lease,
                    model,
                    caller.check,
                    stream,
                    Debrief(lease, self.store, self.tools, model, offering).learn,
                ),
                caller.ask,
            )

    def _model_policy(
        self,
        lease: Lease,
        budget: Budget,
        model: RunModel,
        tools: Mapping[str, Tool],
        stream: AnswerStream | None,
        offering: Offering,
        earlier: Callable[[], list[Run]],
        rules: tuple[str, ...],
    ) -> Policy:
        # Imported here, since a run that a procedure answers needs none of it.
        from .context.briefing import Briefing
        from .model_policy import ModelPolicy

        briefing = Briefing(self.store, self.tools, tools, earlier(), offering, is_small=model.is_small)
        return ModelPolicy(lease, budget, model, tools, briefing, stream, rules)


def _paused(error: Exception, budget: Budget, is_closing: bool) -> ev.Ended:
    if isinstance(error, DeadlineError):
        error = budget.out_of_time()
    elif isinstance(error, StoppedError):
        error = budget.asked_to_stop()
    status = error.status if isinstance(error, PauseError) else "interrupted"
    return ev.Ended(
        status=status,
        reason=str(error),
        refused=isinstance(error, AccountError),
        transient=is_closing and status == "interrupted",
    )
