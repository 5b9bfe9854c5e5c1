from datetime import UTC, datetime, timedelta

import pytest

from faultlens.reproduce.failing_days import DaySearch


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def is_months_end(when):
    return (when + timedelta(days=1)).day == 1


@pytest.mark.parametrize(
    ("fails", "passing", "failing", "words"),
    [
        (lambda t: t >= at("2024-07-01"), "2020-01-10T12", "2026-12-31T02", "from 2024-07-01 on"),
        (lambda t: t >= at("2024-07-01T17"), "2024-01-10", "2025-01-01T09", "from 2024-07-01 on"),
        (
            lambda t: t >= at("2024-07-01T10"),
            "2024-07-01T09",
            "2024-07-01T12",
            "from 2024-07-01 on",
        ),
        (lambda t: t.year > 2024, "2024-12-31T23:50", "2025-01-01T01", "from 2025-01-01 on"),
        (lambda t: t.weekday() > 4, "2024-01-10", "2024-06-30", "on Saturdays and Sundays"),
        (lambda t: t.weekday() in (0, 3), "2024-01-10", "2024-07-01", "on Mondays and Thursdays"),
        (
            lambda t: t.weekday() < 6,
            "2024-01-07",
            "2024-07-01",
            "on Mondays, Tuesdays, Wednesdays, Thursdays, Fridays and Saturdays",
        ),
        (
            is_months_end,
            "2024-01-10",
            "2024-12-31",
            "on the last day of a month, such as 2024-12-31",
        ),
        (
            lambda t: t.day == 1,
            "2024-01-10",
            "2025-01-01",
            "on day 1 of a month, such as 2025-01-01",
        ),
        (
            lambda t: t.day == 31,
            "2024-01-10",
            "2024-12-31",
            "on 2024-12-31, and again on 2025-01-31, 2025-03-31",
        ),
        (lambda t: (t.month, t.day) == (2, 29), "2026-05-05", "2024-02-29", "on 2024-02-29"),
        (lambda t: t.month == 2, "2023-01-10", "2023-02-20", "from 2023-02-01 to 2023-02-28"),
        (lambda t: t < at("2025-03-01"), "2026-05-05", "2024-02-29", "until 2025-02-28"),
        (
            lambda t: t.hour > 17,
            "2024-01-10T12",
            "2024-07-01T20",
            "at some times of day: at 20:00, and not at 12:00",
        ),
        (
            lambda t: None if t.year > 2024 else t.month > 3,
            "2024-01-10",
            "2024-07-01",
            "at some dates: on 2024-07-01, and not on 2024-01-10",
        ),
    ],
)
def test_the_failing_days_are_put_in_words(fails, passing, failing, words):
    found = DaySearch(fails, at(passing), at(failing)).run()
    assert found.words == words
    assert (fails(found.passes_at), fails(found.fails_at)) == (False, True)
    assert found.is_lasting == words.endswith(" on")
