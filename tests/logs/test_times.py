from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream.logs import LogOptions
from stream.messages.times import SECOND, AmbiguousDate, format_time, parse_time

seeded = settings(derandomize=True, deadline=None, max_examples=200)
AFTERNOON = int(datetime(2015, 2, 14, 17, 51, tzinfo=UTC).timestamp())


@pytest.mark.parametrize(
    "written",
    [
        "2015-02-14T17:51:00Z",
        "2015-02-14t17:51:00z",
        " 2015-02-14 17:51 ",
        "2015-02-14T18:51:00+01:00",
        "2015-02-14 12:51:00 -0500",
        "2015-02-14 18:51:00+01",
        "2015-02-14 17:51:00 UTC",
        "2015-02-14 18:51:00 +0100 CET",
        "2015-2-14 5:51 PM",
        "2015/02/14 17:51:00",
        "2015.02.14 17:51:00",
        "2015-02-14_17:51:00",
        "20150214T175100Z",
        "20150214175100",
        "20150214 17:51:00",
        "14/02/2015 17:51",
        "14.02.2015, 17:51:00",
        "14.2.15 17:51",
        "14.02.2015 17.51.00",
        "2015-02-14 17.51",
        "2015-02-14_17-51-00",
        "2015-02-14-17.51.00.000000",
        "14/02/2015 17h51",
        "14-FEB-15 05.51.00.000000 PM",
        "2/14/2015 5:51:00 pm",
        "2/14/15 5:51\u202fp.m.",
        "14-Feb-15 17:51:00",
        "14FEB2015:17:51:00",
        "14 February 2015 17:51",
        "February 14th, 2015 at 5:51 PM",
        "Sat, 14 Feb 2015 17:51:00 GMT",
        "Sat Feb 14 17:51:00 2015",
        "Sat Feb 14 17:51:00 UTC 2015",
        "Sat Feb 14 2015 18:51:00 GMT+0100 (Central European Standard Time)",
        "14/Feb/2015:17:51:00 +0000",
        *(AFTERNOON * scale for scale in (1, 10**3, 10**6, 10**9)),
        *(str(AFTERNOON * scale) for scale in (1, 10**3, 10**6, 10**9)),
        float(AFTERNOON),
        f"{AFTERNOON}.000",
        f"{AFTERNOON:.9e}",
    ],
)
def test_common_spellings(written):
    assert parse_time(written, UTC) == AFTERNOON * SECOND


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("2015-02-14T17:51:00.123456789Z", "2015-02-14T17:51:00.123456789Z"),
        ("2015-02-14 17:51:00.1234567", "2015-02-14T17:51:00.1234567Z"),
        ("14.02.2015 17:51:00,000000001", "2015-02-14T17:51:00.000000001Z"),
        (1423936260.1, "2015-02-14T17:51:00.1Z"),
        ("1701011200", "2023-11-26T15:06:40Z"),
        ("2/14/2015 12:05 AM", "2015-02-14T00:05:00Z"),
        ("2/14/2015 12:05 PM", "2015-02-14T12:05:00Z"),
        ("2015-02-14 24:00:00", "2015-02-15T00:00:00Z"),
        ("2016-12-31T23:59:60Z", "2017-01-01T00:00:00Z"),
        ("01.02.2015", "2015-02-01T00:00:00Z"),
        ("2015-02-14 18-15", "2015-02-14T18:15:00Z"),
        ("14/02/15 07", "2015-02-14T07:00:00Z"),
        ("02/02/2015", "2015-02-02T00:00:00Z"),
    ],
)
def test_edges(written, meant):
    assert format_time(parse_time(written, UTC)) == meant


@pytest.mark.parametrize(
    "written",
    ["", "soon", "17:51", "2015-02-30 10:00", "2015-02-14 25:00", "2015-02-14 17:51 CST", "2/14/2015 13:00 PM", "1e99",
     "2015-02-14 18.5", "2015-02-14 18,5", "14.02.2015 18.75", "21.04.08 10:00",
     "1969-12-31T00:00:00Z", "9999-12-31 24:00", "9" * 5000, -1, 2**63, float("nan"), float("inf")],
)  # fmt: skip
def test_what_is_not_a_time(written):
    with pytest.raises(ValueError, match="time"):
        parse_time(written, UTC)


def test_a_date_that_reads_two_ways_needs_an_order():
    with pytest.raises(AmbiguousDate, match=r"1 February 2015 \(--date-order dmy\) or 2 January 2015"):
        parse_time("01/02/2015 10:00", UTC)
    assert format_time(parse_time("01/02/2015 10:00", UTC, "mdy")) == "2015-01-02T10:00:00Z"
    with pytest.raises(ValueError, match="in the order mdy"):
        parse_time("13/02/2015 10:00", UTC, "mdy")


def test_a_zone_is_needed_only_where_the_text_has_none():
    assert parse_time("2015-02-14 18:51", ZoneInfo("Europe/Paris")) == AFTERNOON * SECOND
    assert parse_time("2015-02-14 17:51Z", ZoneInfo("Europe/Paris")) == AFTERNOON * SECOND
    with pytest.raises(ValueError, match="--timezone"):
        parse_time("2015-02-14 18:51")


@pytest.mark.parametrize("minutes", [1, 15, 30])
def test_order_tells_the_two_passes_through_a_repeated_hour(minutes):
    zone = ZoneInfo("Europe/Berlin")
    moments = [datetime(2024, 10, 26, 22, tzinfo=UTC) + timedelta(minutes=n) for n in range(0, 300, minutes)]
    clock = LogOptions(timezone=zone).clock()
    read = [parse_time(f"{moment.astimezone(zone):%Y-%m-%d %H:%M}", clock) for moment in moments * 2]
    assert read == [int(moment.timestamp()) * SECOND for moment in moments * 2]


@seeded
@given(
    st.datetimes(datetime(1971, 1, 1), datetime(2068, 1, 1)),
    st.integers(-12 * 4, 14 * 4),
    st.sampled_from([("%Y-%m-%dT%H:%M:%S.%f%z", None), ("%m/%d/%y %I:%M:%S.%f %p %z", "mdy"),
                     ("%d-%m-%Y %H:%M:%S,%f%z", "dmy"), ("%A, %d %B %Y %H:%M:%S.%f %z", None)]),
)  # fmt: skip
def test_it_reads_what_strftime_writes(moment, quarters, spelling):
    moment = moment.replace(tzinfo=timezone(timedelta(minutes=15 * quarters)))
    assert datetime.fromisoformat(format_time(parse_time(moment.strftime(spelling[0]), None, spelling[1]))) == moment


@seeded
@given(
    st.lists(st.sampled_from([*"0129-/.:, TZ+e²٣", "2015", "0001", "12", "31", "59", "Feb", "pm", "GMT"])).map("".join)
)
def test_any_text_is_a_time_or_a_value_error(text):
    with suppress(ValueError):
        assert 0 <= parse_time(text, ZoneInfo("Asia/Tokyo")) < 2**63
