"""Which cells are one value in two spellings."""

import pytest

from pengenuity.jobs.batch.likeness import Likeness


def are_alike(one, other):
    stored, new = Likeness.parse(str(Likeness.of([one]))), Likeness.of([other])
    return stored.gist == new.gist and new.fits(stored)


@pytest.mark.parametrize(
    "spellings",
    [
        ("2026-04-02", "4/2/2026", "02.04.26", "2-Apr-26", "2026/04/02", "2026-04-02 00:00:00"),
        ("2026-04-02T22:15:30", "4/2/2026 22:15", "02/04/2026 10:15:30 PM"),
        ("1234.50", "1234,5", "$1,234.50", "1.234,50 €", "1.2345E+03", "01234.5"),
        ("1,250", "1250", "1,25"),
        ("4006381333931", "4.00638E+12"),
        ("true", "TRUE"),
        ("Zoë  Lind", "Zoe\u0308\xa0Lind"),
    ],
)
def test_a_value_is_alike_in_each_spelling(spellings):
    first, *others = spellings
    assert [each for each in others if not (are_alike(first, each) and are_alike(each, first))] == []


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("2026-04-02", "2026-02-04"),
        ("02/04/2026", "04/02/2026"),
        ("2026-04-02", "4/2/2027"),
        ("10:15:30", "10:15:31"),
        ("5", "5000"),
        ("5", "-5"),
        ("$5", "€5"),
        ("4006381333931", "4006381333932"),
        ("A07", "A7"),
        ("", "0"),
    ],
)
def test_two_values_are_not(one, other):
    assert not are_alike(one, other)
