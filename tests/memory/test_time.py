from datetime import date, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from pengenuity import InputError, Memory
from pengenuity.errors import ConflictError
from pengenuity.memory.editing import update
from pengenuity.memory.internals import store_of


@pytest.fixture
def berlin(monkeypatch):
    """A memory whose clock stands at 00:30 on 10 July 2026 in Berlin, which is still the 9th in UTC."""
    with monkeypatch.context() as patch:
        patch.setenv("AGENT_TIMEZONE", "Europe/Berlin")
        patch.setenv("AGENT_NOW", "2026-07-10T00:30")
        with Memory(embeddings="none") as memory:
            yield memory
    Memory(embeddings="none").close()  # sets the process's clock back


def lives_in(memory, city, **more):
    details = {"subject": "Ann", "relation": "lives in", "object": city}
    return memory.remember(f"Ann lives in {city}", details=details, **more)


def where(memory):
    return [hit.text for hit in memory.recall("Where does Ann live?")]


def test_dates_are_read_as_typed_in_the_users_zone(berlin):
    spellings = ["15 Mar 2026", " March 15th, 2026 ", "15.03.2026", "3/15/26", "2026/3/15", "2026-03-15", "15 March"]
    expected = dict.fromkeys([*spellings, date(2026, 3, 15), datetime.fromisoformat("2026-03-15")], "2026-03-14 23:00")
    expected |= {"1 July 2026 3pm": "2026-07-01 13:00", "1 Jul 2026 15:00 +0100": "2026-07-01 14:00"}
    expected |= {"yesterday": "2026-07-08 22:00", "2 hours ago": "2026-07-09 20:30", "4/4/2026": "2026-04-03 22:00"}
    expected |= {"2026/3/4": "2026-03-03 23:00", "1 Dec 2027": "2027-11-30 23:00", 1_773_532_800: "2026-03-15 00:00"}
    assert {given: f"{berlin.remember('x', at=given).at:%Y-%m-%d %H:%M}" for given in expected} == expected


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("3/4/2026", "03 April 2026 or 04 March 2026"),
        ("30 Dec", "30 December 2026 or 30 December 2025"),
        *((bad, "must be a date") for bad in ("2026-13-01", "31 Feb 2026", "March 2026", "2026", "soon", "9" * 400)),
    ],
)
def test_a_doubtful_date_is_refused(berlin, given, message):
    with pytest.raises(InputError, match=message):
        berlin.remember("x", at=given)


def test_typed_dates_serve_in_files_edits_and_filters(berlin):
    Path("notes.csv").write_text('id,text,at\nroof,The roof was mended,"March 15, 2026 11pm"\n')
    berlin.import_("notes.csv")
    assert berlin.recall("roof", since="15 Mar 2026", until="15 Mar 2026")
    berlin.update("roof", at="16 Mar 2026")
    assert not berlin.recall("roof", until="15 Mar 2026")


def test_the_later_fact_wins_and_stays_when_the_clock_goes_back(memory, days):
    lives_in(memory, "Rome")
    days(-1)
    lives_in(memory, "Oslo")
    assert where(memory) == ["Ann lives in Oslo"]
    days(-1)
    lives_in(memory, "Bern", at="2001-01-01")
    assert where(memory) == ["Ann lives in Oslo"]
    days(5)
    assert where(memory) == ["Ann lives in Oslo"]


def test_a_change_that_is_dated_ahead_waits_for_its_day(memory, days):
    lives_in(memory, "Rome")
    lives_in(memory, "Oslo", at="2030-02-01")
    assert "Ann lives in Rome" in where(memory)
    days(40)
    assert where(memory) == ["Ann lives in Oslo"]


def test_the_first_of_two_duplicates_is_kept_whatever_the_clock_said(memory, days):
    first = memory.remember("The key is under the mat")
    days(-1)
    memory.remember("the key is under the mat.")
    assert [merge.kept for merge in memory.dedupe()] == [first.id]


def test_a_stale_edit_is_refused_though_the_clock_stands_still(memory, days):
    seen = memory.remember("The code is 1234")
    memory.recall("code")
    update(store_of(memory), seen.id, {"text": "The code is 5678"}, seen=seen.updated_at)
    with pytest.raises(ConflictError):
        update(store_of(memory), seen.id, {"text": "The code is 0000"}, seen=seen.updated_at)
    assert memory.get(seen.id).text == "The code is 5678"


@pytest.mark.parametrize(("machine", "typed"), [("Asia/Tokyo", "05-07 15"), ("America/Denver", "05-08 06")])
def test_an_iso_time_does_not_depend_on_the_machines_zone(memory, monkeypatch, machine, typed):
    monkeypatch.setattr("tzlocal.get_localzone", lambda: ZoneInfo(machine))
    given = ["2026-05-08", datetime.fromisoformat("2026-05-08T09:00"), "8 May 2026"]
    assert [f"{memory.remember('x', at=at).at:%m-%d %H}" for at in given] == ["05-08 00", "05-08 09", typed]
    memory.remember("The boiler was fixed yesterday", at="2026-05-08")
    assert "2026-05-07" in str(memory.recall("boiler", since="2026-05-08", until="2026-05-08")[0].reasons)
