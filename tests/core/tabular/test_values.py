import random
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from spanloom_core.tabular.dates import DateReader
from spanloom_core.tabular.numbers import NumberReader, read_count


def number(text, *others, delimiter=";"):
    return NumberReader([text, *others], delimiter).read(text)


def moment(text, *others):
    return DateReader([text, *others]).read(text)


@pytest.mark.parametrize(
    ("cells", "value"),
    [
        (["2,50"], "2.5"),
        (["0,125"], "0.125"),
        ([".5"], "0.5"),
        (["2.5E-02"], "0.025"),
        (["1.234,5"], "1234.5"),
        (["1\u00a0234,5"], "1234.5"),
        (["1,250", "0,5"], "1.25"),
        (["1,250", "0.5"], "1250"),
        (["1.250", "0.5"], "1.25"),
    ],
)
def test_the_decimal_mark_comes_from_the_number_or_its_neighbours(cells, value):
    assert number(*cells) == Decimal(value)


@pytest.mark.parametrize("cells", [["1,250"], ["1.250", "10"], ["1,250", "0,5", "0.5"]])
def test_a_number_with_two_readings_is_refused(cells):
    with pytest.raises(ValueError, match=r"may be 1\.250 or 1250"):
        number(*cells)


def test_a_comma_separated_file_has_decimal_points():
    assert number("1.250", delimiter=",") == Decimal("1.25")


@pytest.mark.parametrize("text", ["", ".", "NaN", "inf", "2 5", "1.2.3", "5%", "1e999"])
def test_what_is_no_number_is_refused(text):
    with pytest.raises(ValueError, match="not a number"):
        number(text)


@pytest.mark.parametrize("text", ["200000", "200,000", "200.000", "200 000", "200K", "0.2M", "200000.0", "2E+05"])
def test_counts_may_be_grouped_or_abbreviated(text):
    assert read_count(text) == 200_000


@pytest.mark.parametrize(
    "cells",
    [
        ["2026-03-01"],
        ["2026/3/1"],
        ["20260301"],
        ["1.3.2026"],
        ["1 Mar 2026"],
        ["01-Mar-26"],
        ["March 1, 2026"],
        ["46082"],
        ["2026-03-01T00:00:00Z"],
        ["2026-03-01 05:30+05:30"],
        ["2026-03-01 02:00 UTC+2"],
        ["01/03/2026", "25/03/2026"],
        ["3/1/26 12:00 AM", "3/25/26"],
    ],
)
def test_dates_are_read_as_utc_in_any_usual_spelling(cells):
    assert moment(*cells) == datetime(2026, 3, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/03/2026"], "may be 2026-01-03 or 2026-03-01"),
        (["01/03/2026", "25/03/2026", "03/25/2026"], "may be 2026-01-03 or 2026-03-01"),
        (["26-03-01"], "may start with the year"),
        (["260301"], "may start with the year"),
        (["March 2026"], "not a whole date"),
        (["2026-02-30"], "not a date"),
        (["2026-13-01"], "not a date"),
        (["2026-03-01 09:00 CST"], "names a time zone"),
    ],
)
def test_a_date_is_never_guessed(cells, message):
    with pytest.raises(ValueError, match=message):
        moment(*cells)


def test_any_cell_gives_a_value_or_a_cause():
    rng = random.Random(1)
    pieces = [*"0123456789,./-:+ TZe", "2026", "Mar", "UTC", "9999", "\u0663", "\u00b2", "k"]
    values = []
    for _ in range(2_000):
        text = "".join(rng.choices(pieces, k=rng.randint(1, 9)))
        for read in (number, moment, read_count):
            try:
                values.append(read(text))
            except ValueError as error:
                cause = str(error)
            else:
                continue
            assert cause.startswith(("is not", "may ", "names")), text
    assert {type(value) for value in values} >= {Decimal, int}
