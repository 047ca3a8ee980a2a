"""Drives runs. The command line, the Python API, batches and the web app all come through here."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from langchain_core.runnables import RunnableConfig

from ..errors import PengenuityError, ProviderError
from ..memory.handle import settings_of, store_of
from ..memory.memory import Memory
from ..models.errors import AccountError, DeadlineError
from ..models.gateway import Gateway
from ..runs import events as ev
from ..runs.journal import Journal
from ..runs.lease import LeaseLostError
from ..runs.result import RunResult, result_of
from ..runs.run import FINAL, RunOptions
from ..settings import Settings
from ..tools.conversion import ToolLike
from ..tools.sources import ToolSources
from ..tools.toolbox import Toolbox
from ..validation import validated
from .extraction import Extractor
from .learning.learner import Learner
from .learning.replay import Matcher
from .session import Approve, Check, PauseError, Session

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

CTRL_C = "It was interrupted with Ctrl-C."


def run_options(settings: Settings, **given: Any) -> RunOptions:
    """The budgets of the settings, with what is given instead."""
    defaults = settings.agent.model_dump(include={"max_steps", "max_tokens", "timeout", "retries"})
    return validated(
        RunOptions, defaults | {name: value for name, value in given.items() if value is not None}, "A run"
    )


class Runner:
    """Threads may share one, each with its own run."""

    def __init__(
        self, memory: Memory, tools: Iterable[ToolLike] | Toolbox, model: "str | BaseChatModel | None"
    ) -> None:
        self.store = store_of(memory)
        self.journal = Journal(self.store)
        self.gateway = Gateway(model, settings_of(memory))
        self.gateway.validate()
        self.toolbox = tools if isinstance(tools, Toolbox) else Toolbox(tools, memory)
        self.learner = Learner(self.store)
        self.extractor = Extractor(self.store, self.gateway)

    @classmethod
    @contextmanager
    def open(cls, memory: Memory, options: RunOptions) -> Iterator[Self]:
        """With the model and the tools that the options name."""
        with (options.sources or ToolSources()).open(memory) as tools:
            yield cls(memory, tools, options.model)

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.store, self.toolbox._tools)

    def warm_up(self) -> None:
        """Load what the first run would. Not the local model, which replays do without."""
        from . import loop  # noqa: F401

        if not self.gateway.is_small:
            self.gateway.load()

    def drive(
        self,
        name: str,
        *,
        check: Check | None = None,
        approve: Approve | None = None,
        config: RunnableConfig | None = None,
        on_event: Callable[[ev.Event], None] | None = None,
        before_request: Callable[[], None] | None = None,
        options: RunOptions | None = None,
        force: bool = False,
        flush: bool = True,
    ) -> RunResult:
        """Take a run as far as it can go. Ctrl-C is recorded, and raised again."""
        from .loop import run_loop

        with self.journal.claim(name, force=force) as lease:
            if lease.run.status in FINAL:
                return result_of(lease.run)
            lease.on_event = on_event or lease.on_event
            if options and options != lease.run.options:
                lease.change_options(options)
            session = Session(self, lease, check, approve, before_request)
            try:
                lease.start_clock()
                lease.commit(ev.Started(run_id=lease.run.id, goal=lease.run.goal, resumed=bool(lease.run.events)))
                run_loop(session, config or {})
            except (PauseError, ProviderError) as error:
                pause = session.out_of_time() if isinstance(error, DeadlineError) else error
                status = pause.status if isinstance(pause, PauseError) else "interrupted"
                lease.commit(ev.Ended(status=status, reason=str(pause), refused=isinstance(error, AccountError)))
            except (KeyboardInterrupt, PengenuityError) as error:
                if lease.run.status == "running" and not isinstance(error, LeaseLostError):
                    lease.commit(ev.Ended(status="interrupted", reason=str(error) or CTRL_C))
                raise
        if flush:
            self.store.uses.settle()
            self.store.vectors.flush_own_writes()
        return result_of(lease.run)
