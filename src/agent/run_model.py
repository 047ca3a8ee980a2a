"""The model as one run uses it: every request is counted, and held to the run's budgets."""

from typing import TYPE_CHECKING

from ..models.usage import Usage
from ..runs.budget import Budget
from ..runs.caller import Caller
from ..runs.lease import Lease

if TYPE_CHECKING:
    from ..models.gateway import Gateway
    from ..models.request import Options


class RunModel:
    def __init__(self, gateway: "Gateway", lease: Lease, budget: Budget, caller: Caller) -> None:
        self.gateway = gateway
        self._lease, self._budget, self._caller = lease, budget, caller

    @property
    def is_small(self) -> bool:
        return self.gateway.profile.small

    def options(self) -> "Options":
        """For one request. What was noted is stored first, since the reply may take long. Raises PauseError."""
        return self._options(self.gateway)

    def reader_options(self) -> "Options":
        return self._options(self.gateway.reader)

    def _options(self, gateway: "Gateway") -> "Options":
        self._lease.commit()
        self._budget.require_tokens()
        if not gateway.is_loaded:
            with self._lease.waiting():
                gateway.load()
        return {
            "on_usage": self._count,
            "before_request": self._caller.before_request,
            "should_stop": self._budget.should_stop,
            "config": self._caller.config,
            "timeout": self._budget.seconds_left(),
        }

    def _count(self, usage: Usage) -> None:
        self._lease.usage += usage
