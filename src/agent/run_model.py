"""The model as one run uses it: every request is counted, and held to the run's budgets."""

from typing import TYPE_CHECKING

from ..models.request import Options, Purpose, Retry
from ..models.usage import Usage
from ..runs import events as ev
from ..runs.caller import Caller
from ..runs.execution.budget import Budget
from ..runs.ownership.lease import Lease

if TYPE_CHECKING:
    from ..models.gateway import Gateway


class RunModel:
    def __init__(self, gateway: "Gateway", lease: Lease, budget: Budget, caller: Caller) -> None:
        self.gateway = gateway
        self._lease, self._budget, self._caller = lease, budget, caller

    @property
    def is_small(self) -> bool:
        return self.gateway.profile.small

    def options(self) -> Options:
        """For one request. What was noted is stored first, since the reply may take long. Raises PauseError."""
        return self._options(self.gateway)

    def reader_options(self) -> Options:
        return self._options(self.gateway.reader)

    def _options(self, gateway: "Gateway") -> Options:
        self._lease.commit()
        self._budget.require_tokens()
        self._budget.require_money(gateway.pricing)
        if not gateway.is_loaded:
            with self._lease.waiting():
                gateway.load()
        run = self._lease.run
        return {
            "on_usage": self._count,
            "on_retry": self._announce,
            "purpose": Purpose(run.id, run.first_replay.procedure if run.first_replay else None, run.trigger),
            "before_request": self._caller.before_request,
            "should_stop": self._budget.should_stop,
            "config": self._caller.config,
            "timeout": self._budget.seconds_left(),
        }

    def _count(self, usage: Usage) -> None:
        self._lease.usage += usage

    def _announce(self, retry: Retry) -> None:
        self._lease.commit(
            ev.Retrying(reason=retry.reason, wait=round(retry.seconds, 3), is_rate_limit=retry.is_rate_limit)
        )
