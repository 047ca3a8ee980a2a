"""What a run may still spend, and whether anybody wants it to stop."""

import threading
from collections.abc import Callable

from ...models.money.prices import Pricing
from ...models.usage import dollars
from ..events import Status
from ..ownership.lease import Lease

ASKED_TO_STOP = "It was asked to stop."
_LOOKING_SECONDS = 0.25


class PauseError(Exception):
    """The run cannot go on now. `resume` can take it up."""

    def __init__(self, status: Status, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Budget:
    """`stop` interrupts the run from this process; any other asks through the journal.

    `spent_today` gives the dollars of the trigger with that name.
    """

    def __init__(self, lease: Lease, stop: threading.Event | None, spent_today: Callable[[str], float]) -> None:
        self._lease, self._stop, self._spent_today = lease, stop or threading.Event(), spent_today

    @property
    def steps_left(self) -> int:
        return self._lease.run.options.max_steps - self._lease.run.steps_spent

    def seconds_left(self) -> float:
        """Raises if there are none, or the run was asked to stop."""
        run = self._lease.run
        if self._stop.is_set() or self._lease.stop_requested:
            raise self.asked_to_stop()
        left = run.options.timeout - (self._lease.seconds - run.budget_start.seconds)
        if left <= 0:
            raise self.out_of_time()
        return left

    def require_step(self) -> None:
        self.seconds_left()
        if self.steps_left <= 0:
            most = self._lease.run.options.max_steps
            raise PauseError("stopped", f"The budget of {most} steps ran out (--max-steps).")

    def require_call(self) -> None:
        """For a call that a program makes."""
        self.seconds_left()
        run = self._lease.run
        if run.calls_spent >= run.options.max_calls:
            raise PauseError("stopped", f"The budget of {run.options.max_calls:,} calls ran out (agent.max_calls).")

    def require_tokens(self) -> None:
        run = self._lease.run
        if self._lease.usage.total_tokens - run.budget_start.usage.total_tokens >= run.options.max_tokens:
            raise PauseError("stopped", f"The budget of {run.options.max_tokens:,} tokens ran out (--max-tokens).")

    def require_money(self, pricing: Pricing) -> None:
        """For a request at this price. A limit that cannot be checked is not taken as kept."""
        run = self._lease.run
        most, daily = run.options.max_cost, run.options.max_daily_cost
        if (most or daily) and not pricing.is_known:
            limit = "--max-cost" if most else "max_daily_cost"
            advice = "Set chat.prices, or chat.reader_prices for a reader."
            raise PauseError(
                "stopped", f"The price of the model {pricing.model} is not known, so {limit} cannot hold. {advice}"
            )
        if daily and run.trigger and self._spent_today(run.trigger) >= daily:
            raise PauseError("stopped", f"Its trigger's daily limit of {dollars(daily)} is spent (max_daily_cost).")
        if most is None:
            return
        cost, before = self._lease.usage.cost, run.budget_start.usage.cost
        if cost is None or before is None:
            raise PauseError("stopped", "This run's earlier requests had no known price, so --max-cost cannot hold.")
        if cost - before >= most:
            raise PauseError("stopped", f"The budget of {dollars(most)} ran out (--max-cost).")

    def should_stop(self) -> bool:
        """Looks in the journal, too."""
        self._lease.look_for_stop(every=_LOOKING_SECONDS)
        return self._stop.is_set() or self._lease.stop_requested

    def asked_to_stop(self) -> PauseError:
        return PauseError("interrupted", ASKED_TO_STOP)

    def out_of_time(self) -> PauseError:
        seconds = self._lease.run.options.timeout
        return PauseError("stopped", f"The time budget of {seconds:g} seconds ran out (--timeout).")
