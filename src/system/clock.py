"""The one source of the current time and of the user's time zone, which settings and simulations replace."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import MAXYEAR, MINYEAR, UTC, date, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo

from ..errors import InputError

_simulation: Callable[[], datetime] | None = None
_fixed: datetime | None = None
_zone: ZoneInfo | None = None


def now() -> datetime:
    """In UTC."""
    return _simulation() if _simulation else _fixed or datetime.now(UTC)


def days_ago(days: float) -> datetime:
    """More days than the calendar has give its start."""
    moment = now()
    return moment - timedelta(days=min(days, moment.toordinal() - 2))


def local_now() -> datetime:
    return now().astimezone(zone())


def local_day(moment: datetime) -> date:
    """The user's date at that moment. A bare ISO date stays the day that it named."""
    is_bare_date = _zone is None and moment.timetz() == time(tzinfo=UTC)
    return moment.astimezone(zone()).date() if MINYEAR < moment.year < MAXYEAR and not is_bare_date else moment.date()


def iso_zone() -> tzinfo:
    """Of an ISO time with no offset. Programs give those, and they mean the same on every machine."""
    return _zone or UTC


def zone() -> ZoneInfo:
    """The user's, which is the machine's unless the settings name one."""
    if _zone:
        return _zone
    from tzlocal import get_localzone

    try:
        return get_localzone()
    except (LookupError, ValueError) as error:
        raise InputError(f"This machine's time zone is not known ({error}). Set AGENT_TIMEZONE.") from error


def configure(user_zone: ZoneInfo | None, fixed: datetime | None) -> None:
    """For the whole process. A fixed time with no offset is in the user's zone."""
    global _zone, _fixed
    _zone = user_zone
    _fixed = fixed and fixed.replace(tzinfo=fixed.tzinfo or zone()).astimezone(UTC)


@contextmanager
def simulated(read: Callable[[], datetime]) -> Iterator[None]:
    """Make `now` call `read`, in every thread, until the block ends."""
    global _simulation
    outer, _simulation = _simulation, read
    try:
        yield
    finally:
        _simulation = outer
