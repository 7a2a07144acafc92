"""Wrong dates in a log, and the time that passes for its silent PIRs."""

import json
import random

import pytest
from click.testing import CliRunner

from stream.assess import Arrival, Assessor
from stream.cli import main
from stream.logs import Batch, LogOptions, Replay, read_logs
from stream.messages.times import SECOND
from stream.model import parse_model

ROOM = """
variables:
  Leak: {states: [yes, no], table: [0.1, 0.9]}
  a: &sensor {states: [on, off], parents: [Leak], table: {yes: [0.9, 0.1], no: [0.1, 0.9]}}
  b: *sensor
  c: *sensor
watch: [Leak]
sources: {"*": {ttl: 30m}}
alerts: [{name: silent, health: a}]
"""
MODEL = parse_model(ROOM, "room")
NOW, DAY = 1_772_438_400, 86_400
WRONG = NOW + 3650 * DAY


def lines(reports):
    """A report is a time, or a time and then its variable and perhaps its subject, as in "b" or "b x"."""
    for time, names in (each if isinstance(each, tuple) else (each, "a") for each in reports):
        variable, *subject = names.split()
        fields = {"time": time, "pir": "/".join(["room", *subject]), "variable": variable, "state": "off"}
        yield json.dumps(fields).encode()


def batches(reports, size=1000, total=1):
    numbered = [(str(place), line) for place, line in enumerate(lines(reports))]
    return [Batch(numbered[first : first + size], {}, 0, total) for first in range(0, len(numbered), size)]


def replayed(reports, **how):
    return list(Replay(Assessor(MODEL)).events(batches(reports, **how)))


def rejected(events):
    return {int(event["origin"]): event["reason"] for event in events if event["type"] == "rejected-report"}


def answered(events):
    return [int(event["report"]) for event in events if event["type"] != "alert" and event["report"]]


def alerts(events):
    return [(event["pir"], event["time"][11:16]) for event in events if event.get("status") == "firing"]


CASES = {
    "one wrong date": ([NOW, WRONG, NOW + 1, NOW + 2], {1: "future"}),
    "eight days ahead": ([NOW, NOW + 8 * DAY, NOW + 1], {1: "future"}),
    "just a week ahead": ([NOW, NOW + 7 * DAY, NOW + 1], {2: "stale"}),
    "honest gaps": ([NOW + 30 * DAY * n for n in range(5)], {}),
    "a wrong date among honest gaps": ([NOW, NOW + 30 * DAY, WRONG, NOW + 60 * DAY], {2: "future"}),
    "a date that later comes": ([NOW, NOW + 60 * DAY, NOW + 30 * DAY, NOW + 60 * DAY], {1: "future"}),
    "a last report": ([NOW, WRONG], {}),
    "a scan with one wrong time": ([NOW, (WRONG, "a"), (WRONG, "b"), NOW + 1], {1: "future", 2: "future"}),
    "within the last scan": ([NOW, (WRONG, "b"), (NOW, "c")], {1: "future"}),
    "1970 before": ([NOW, 0, NOW + 1, NOW + 2], {1: "stale"}),
    "1970 first": ([5, NOW, 6, NOW + 1], {2: "stale"}),
    "1970 after a gap": ([NOW, NOW + 30 * DAY, 0, NOW + 31 * DAY], {2: "stale"}),
    "1970 after a wrong date": ([NOW, WRONG, 0, NOW + 1], {1: "future", 2: "stale"}),
    "an old row after a gap": ([NOW, NOW + 30 * DAY, NOW - 1, NOW + 31 * DAY], {2: "stale"}),
    "an unusable row between": ([NOW, WRONG, (WRONG + 1, "nothing"), NOW + 1], {1: "future", 2: "unknown-variable"}),
    "a sensor that is always wrong": (
        [NOW, (WRONG, "b"), NOW + 1, (WRONG + 1, "b"), (WRONG + 2, "b"), NOW + 2],
        {1: "future", 3: "future", 4: "future"},
    ),
    "another PIR between": ([(NOW, "a x"), (WRONG, "a x"), (NOW, "a y"), (NOW + 1, "a x")], {1: "future"}),
    "a new PIR": ([(NOW, "a x"), (WRONG, "a y"), (NOW + 1, "a x"), (NOW - 99 * DAY, "a y")], {1: "future"}),
    "new PIRs after gaps": ([(NOW + 30 * DAY * n, f"a {n}") for n in range(4)], {}),
    "gaps at the ends of subjects": ([(NOW + gap * DAY, f"a {name}") for name in "xyz" for gap in (0, 30)], {}),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("size", [1, 2, 1000])
def test_a_file_loses_only_its_wrong_dates_and_keeps_its_order(case, size):
    reports, expected = CASES[case]
    events = replayed(reports, size=size)
    assert rejected(events) == expected
    assert answered(events) == list(range(len(reports)))


@pytest.mark.parametrize("case", CASES)
def test_a_pipe_has_the_same_reports_rejected(case):
    reports, expected = CASES[case]
    events = replayed(reports, size=1, total=None)
    assert rejected(events) == ({} if case == "1970 first" else expected)  # there 1970 passes the leap that waits
    assert sorted(answered(events)) == list(range(len(reports)))


@pytest.mark.parametrize(
    ("reports", "future"),
    [
        ([WRONG, NOW, NOW + 1, NOW + 2], [0]),
        ([(WRONG, "b"), (WRONG, "c"), NOW, NOW + 1, NOW + 2], [0, 1]),
        ([each for n in range(3) for each in [(WRONG + n, "b"), NOW + n, (NOW + n, "c")]], [0, 3, 6]),
        ([NOW, NOW - 99 * DAY, NOW + 1, NOW + 2], []),
        ([NOW, 1, 2, 3], []),
        ([NOW - 30 * DAY * n for n in range(6)], []),
        ([each for n in range(5) for each in [NOW + n, (NOW - 99 * DAY + n, "b")]], []),
    ],
    ids=["wrong", "a wrong scan", "a wrong sensor", "one old row", "1970", "newest first", "one slow sensor"],
)
def test_the_very_first_report_is_wrong_only_if_several_agree(reports, future):
    assert [place for place, reason in rejected(replayed(reports)).items() if reason == "future"] == future


def test_on_a_pipe_only_a_leap_waits():
    later = NOW + 30 * DAY
    reports = [(NOW, "a x"), (NOW, "a y"), (later, "a x"), (NOW + 1, "a y"), (later + 1, "a x"), (later, "a z")]
    reports += [(later + 30 * DAY, "a v"), (later + 30 * DAY, "a w")]
    replay = Replay(Assessor(MODEL))
    given = [[int(report.id) for report, _ in replay.assess(batch)] for batch in batches(reports, 1, None)]
    assert given == [[0], [1], [], [3], [2, 4], [5], [], [6, 7]]


def test_a_file_is_not_held_in_memory_behind_a_leap(monkeypatch):
    monkeypatch.setattr("stream.logs.replay._LOOK_AHEAD", 5)
    reports = [(NOW, "a x"), (WRONG, "a x"), *((NOW + n, "a y") for n in range(20)), (NOW + 1, "a x")]
    events = replayed(reports, size=2)
    assert (rejected(events), answered(events)) == ({1: "future"}, [0, *range(2, 22), 1, 22])


def test_silent_pirs_are_brought_to_the_end_of_the_log_in_time_order():
    events = replayed([(NOW + 600, "a x"), (NOW, "a y"), (NOW + 7200, "a z")])
    assert alerts(events) == [("room/y", "08:30"), ("room/x", "08:40")]


@pytest.mark.parametrize("last", ["a x", "a new"])
def test_one_unconfirmed_leap_silences_no_other_pir(last):
    events = replayed([(NOW, "a early"), (NOW + 7200, "a x"), (NOW + 7200, "a y"), (WRONG, last)])
    assert {pir for pir, _ in alerts(events)} - {"room/x"} == {"room/early"}


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("order", ["time", "subject", "day, then subject"])
def test_each_pir_has_the_events_of_a_live_service(seed, order):
    chance = random.Random(seed)
    times = sorted(chance.sample(range(NOW, NOW + 2 * DAY, 61), 60))
    reports = [(time, f"{chance.choice('ab')} {chance.choice('xyz')}") for time in times]
    live, expected = Assessor(MODEL, lateness=0), []
    for time, line in zip(times, lines(reports), strict=True):
        expected += live.tick(time * SECOND) + live.post(line, arrival=Arrival(time * SECOND))
    if order != "time":
        reports.sort(key=lambda report: (0 if order == "subject" else report[0] // DAY, report[1][-1]))

    def by_pir(events):
        fields = ("pir", "type", "time", "cause", "sequence", "probabilities", "status")
        return sorted(([event.get(field) for field in fields] for event in events), key=lambda each: each[0])

    assert by_pir(replayed(reports, size=7)) == by_pir(expected)


@pytest.fixture
def run(saved):
    def run(command, reports, *options):
        files = saved(ROOM, "room.yaml"), saved(b"\n".join(lines(reports)), "log.jsonl")
        return CliRunner().invoke(main, [command, *map(str, files), *options], catch_exceptions=False)

    return run


@pytest.mark.parametrize("command", ["replay", "explain"])
def test_a_wrong_date_fails_the_run_and_says_why(run, command):
    result = run(command, [NOW, WRONG, NOW + 60])
    assert result.exit_code == 1
    assert "log.jsonl:2: The report is dated 2036-02-28T08:00:00Z, over a week after both" in result.stderr
    assert "back in time" not in result.stderr


def test_sorted_logs_have_every_date_believed(run):
    assert run("replay", [NOW, WRONG, NOW + 60], "--sort").exit_code == 0


def test_a_report_that_goes_back_in_time_is_pointed_out_once(run):
    result = run("replay", [NOW, NOW + 600, (NOW, "b"), (NOW, "c")])
    assert result.stderr.count("goes back in time") == result.stderr.count("log.jsonl:3 goes back") == 1


def test_explain_sees_a_pir_as_it_is_at_the_end_of_the_logs(run):
    def standing(*options):
        result = run("explain", [(NOW, "a x"), (NOW + 7200, "a y")], "--pir", "room/x", "--json", *options)
        return len(json.loads(result.stdout)["standing"])

    assert (standing(), standing("--after", "log.jsonl:1"), standing("--at", str(NOW + 60))) == (0, 1, 1)


def test_python_gets_the_events_of_the_command(run, tmp_path):
    written = run("replay", [(NOW, "a x"), (WRONG, "a x"), (NOW + 1, "a x"), (NOW + 7200, "a y")]).stdout
    events = Replay(Assessor(MODEL)).events(read_logs([tmp_path / "log.jsonl"], MODEL, LogOptions()))
    assert list(events) == [json.loads(line) for line in written.splitlines()]
