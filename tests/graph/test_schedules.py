"""A schedule's times, with the clock as an argument."""

from datetime import datetime

import pytest

from studio.errors import InputError
from studio.graph.schedules import Schedule


def at(text):
    return datetime.fromisoformat(text).timestamp()


def fired(cron, zone, start, hours):
    """What a server fires that looks at the clock every 20 seconds."""
    schedule, settled, times = Schedule(cron, zone), at(start), []
    for now in range(int(settled), int(settled) + hours * 3600, 20):
        if due := schedule.latest(settled, now + 0.3):
            assert due == schedule.next(settled)
            times.append(schedule.text(settled := due)[11:])
    return times


SPRING, AUTUMN = "2026-03-29T00:45+01:00", "2026-10-25T00:45+02:00"


@pytest.mark.parametrize(
    ("cron", "start", "times"),
    [
        ("30 2 * * *", SPRING, ["03:00:00+02:00"]),
        ("10 30 2 * * *", SPRING, ["03:00:00+02:00"]),
        ("0,30 2,3 * * *", SPRING, ["03:00:00+02:00", "03:30:00+02:00"]),
        ("30 * * * *", SPRING, ["01:30:00+01:00", "03:30:00+02:00", "04:30:00+02:00", "05:30:00+02:00"]),
        ("30 2 * * *", AUTUMN, ["02:30:00+02:00"]),
        ("10 30 2 * * *", AUTUMN, ["02:30:10+02:00"]),
        ("*/30 2 * * *", AUTUMN, ["02:00:00+02:00", "02:30:00+02:00"]),
        ("30 * * * *", AUTUMN, ["01:30:00+02:00", "02:30:00+02:00", "02:30:00+01:00", "03:30:00+01:00"]),
    ],
)
def test_daylight_saving_neither_loses_nor_doubles_a_firing(cron, start, times):
    assert fired(cron, "Europe/Paris", start, hours=4) == times


def test_a_day_that_has_no_midnight_has_its_firing():
    assert fired("0 0 * * *", "America/Santiago", "2026-09-05T23:00-04:00", hours=3) == ["01:00:00-03:00"]


def test_a_schedule_that_is_made_in_the_repeated_hour_does_not_fire_for_the_past():
    schedule = Schedule("30 2 * * *", "Europe/Paris")
    assert schedule.text(schedule.next(at("2026-10-25T02:10+01:00"))) == "2026-10-26T02:30:00+01:00"


@pytest.mark.parametrize(
    ("cron", "latest"),
    [
        ("* * * * * *", "2030-06-15T12:00:07"),
        ("0 2 * * *", "2030-06-15T02:00:00"),
        ("0 0 29 2 *", "2028-02-29T00:00:00"),
    ],
)
def test_after_years_of_downtime_the_latest_time_is_found(cron, latest):
    assert Schedule(cron).latest(at("2020-01-01T00:00Z"), at("2030-06-15T12:00:07.5Z")) == at(f"{latest}Z")


@pytest.mark.parametrize(("cron", "plain"), [("@daily", "0 0 * * *"), ("0 0 12 ? * MON", "0 12 * * MON")])
def test_the_spellings_of_other_schedulers_are_read(cron, plain):
    assert Schedule(cron).identity == Schedule(plain).identity


@pytest.mark.parametrize(
    ("cron", "zone", "words"),
    [
        ("*/90 * * * *", None, "cannot fire every 90 minutes"),
        ("0 */48 * * *", None, "cannot fire every 48 hours"),
        ("@daily", "New York", 'Did you mean "America/New_York"'),
        ("@daily", "Europe/Pariss", 'Did you mean "Europe/Paris"'),
        ("@daily", "utc", 'Did you mean "UTC"'),
        *(("@daily", zone, "Give one such as") for zone in ("PST", "UTC+2", "GMT+2")),
    ],
)
def test_what_would_fire_at_other_times_than_meant_is_refused(cron, zone, words):
    with pytest.raises(InputError, match=words):
        Schedule(cron, zone)
