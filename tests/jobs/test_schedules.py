"""Schedules across both changes of the clocks, and after downtime."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pengenuity import InputError
from pengenuity.jobs.schedule import Cron, Every, Schedule
from pengenuity.storage.database import Database
from pengenuity.system import clock

BERLIN = ZoneInfo("Europe/Berlin")
SPRING, AUTUMN = datetime(2027, 3, 27, 12, tzinfo=UTC), datetime(2027, 10, 30, 12, tzinfo=UTC)


@pytest.fixture
def now():
    clock.configure(BERLIN, None)
    moment = [SPRING]
    with clock.simulated(lambda: moment[0]):
        yield moment


@pytest.fixture
def database(tmp_path):
    database = Database(tmp_path / "data")
    yield database
    database.close()


def firings(database, now, timing, hours):
    """As a process that is restarted every ten minutes sees them."""
    found = []
    for _ in range(hours * 6):
        schedule = Schedule(database, "default", "job", timing)
        schedule.begin()
        if (due := schedule.due()) and schedule.advance(due):
            found.append(now[0])
        now[0] += timedelta(minutes=10)
    return found


def local(moments):
    return [f"{moment.astimezone(BERLIN):%d %H:%M %Z}" for moment in moments]


@pytest.mark.parametrize(
    ("start", "expression", "expected"),
    [
        (SPRING, "30 2 * * *", ["28 03:00 CEST", "29 02:30 CEST"]),
        (AUTUMN, "30 2 * * *", ["31 02:30 CEST", "01 02:30 CET"]),
        (SPRING, "0 9 * * *", ["28 09:00 CEST", "29 09:00 CEST"]),
        (AUTUMN, "0 9 * * SUN,mon", ["31 09:00 CET", "01 09:00 CET"]),
    ],
)
def test_a_time_of_day_fires_once_on_the_day_that_the_clocks_change(database, now, start, expression, expected):
    now[0] = start
    assert local(firings(database, now, Cron.read(expression), 48)) == expected


@pytest.mark.parametrize("start", [SPRING, AUTUMN])
@pytest.mark.parametrize("read", [lambda: Cron.read("@hourly"), lambda: Every.read("1 Hour")])
def test_an_hour_stays_an_hour(database, now, start, read):
    now[0] = start
    found = firings(database, now, read(), 20)
    assert (len(found), {later - earlier for earlier, later in pairwise(found)}) == (19, {timedelta(hours=1)})


def test_a_first_start_within_the_repeated_hour_does_not_fire_for_its_first_pass(database, now):
    now[0] = datetime(2027, 10, 31, 2, 10, tzinfo=BERLIN, fold=1).astimezone(UTC)
    assert local(firings(database, now, Cron.read("30 2 * * *"), 25)) == ["01 02:30 CET"]


@pytest.mark.parametrize("read", [lambda: Cron.read("0 * * * *"), lambda: Every.read("60m")])
def test_a_day_of_downtime_is_made_up_once(database, now, read):
    assert firings(database, now, read(), 1) == []
    now[0] += timedelta(days=1, minutes=20)
    assert local(firings(database, now, read(), 2)) == ["28 15:20 CEST", "28 16:00 CEST", "28 17:00 CEST"]


def test_a_changed_schedule_has_missed_nothing_and_the_old_one_stands_down(database, now):
    old = Schedule(database, "default", "job", Cron.read("0 2 * * *"))
    old.begin()
    now[0] += timedelta(days=3)
    assert firings(database, now, Cron.read("0 3 * * *"), 1) == []
    with pytest.raises(InputError, match="changed its schedule"):
        old.due()


@given(
    st.sampled_from(["30 2 * * *", "*/20 * * * *", "0 0 * * *", "15 1-3 * * *", "0 */2 * * *"]),
    st.sampled_from(["Europe/Berlin", "America/Santiago", "Australia/Lord_Howe"]),
    st.sampled_from([SPRING, AUTUMN, datetime(2027, 4, 3, 6, tzinfo=UTC), datetime(2027, 9, 4, 12, tzinfo=UTC)]),
    st.integers(0, 86_400),
)
def test_the_next_firing_is_always_ahead_and_within_a_day(expression, zone, day, seconds):
    clock.configure(ZoneInfo(zone), None)
    moment = day + timedelta(seconds=seconds)
    assert timedelta(0) < Cron(expression).next(moment, moment) - moment <= timedelta(hours=25)
