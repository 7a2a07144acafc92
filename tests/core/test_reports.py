import json
from random import Random

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream.assess import Arrival, Assessor, admission
from stream.messages.reports import FIELDS
from stream.messages.times import SECOND
from tests.core import cases

LEAK = {"time": 100, "variable": "Leak", "state": "yes"}


@pytest.mark.parametrize(
    ("report", "reason", "words"),
    [
        (b"", "malformed", "Not JSON"),
        (b'{"id": "\xff"}', "malformed", "Not JSON"),
        (b"[1]", "malformed", "a JSON object"),
        (b'{"time": 1, "variable": "Noise", "value": NaN}', "malformed", "finite"),
        (b'{"time": 1, "variable": "Leak", "likelihood": {"yes": 1e999}}', "malformed", "likelihood.yes"),
        (b'{"meta": ' + b"[" * 5000, "too-large", "nested"),
        (b'{"meta": "' + b"x" * 2**20 + b'"}', "too-large", "1 MiB"),
        (LEAK | {"meta": "x" * 2**17}, "too-large", "meta"),
        (LEAK | {"source": "x" * 2000}, "too-large", "source"),
        (LEAK | {"time": None}, "malformed", "needs a time"),
        (LEAK | {"time": True}, "malformed", "time should be"),
        (LEAK | {"time": "soon"}, "malformed", "'soon' is not a time"),
        (LEAK | {"variable": None}, "malformed", "needs a variable"),
        (LEAK | {"state": None}, "malformed", "exactly one of"),
        (LEAK | {"state": []}, "malformed", "state should be"),
        (LEAK | {"state": "maybe"}, "unknown-state", "Leak has no state 'maybe'; its states are yes, no."),
        (LEAK | {"variable": "Leek"}, "unknown-variable", "Did you mean 'Leak'?"),
        (LEAK | {"confidence": 80}, "malformed", "less than or equal to 1"),
        (LEAK | {"soruce": "a"}, "malformed", "Did you mean 'source'?"),
        (LEAK | {"pir": "pump/"}, "malformed", "empty subject"),
        (LEAK | {"subject": "7"}, "malformed", "pump/SUBJECT"),
        (LEAK | {"pir": "7"}, "unknown-pir", "pump"),
        ({"time": 1, "variable": "Noise", "value": "loud"}, "malformed", "finite number"),
        ({"time": 1, "variable": "Leak", "likelihood": {"yes": 1, "YES": 2}}, "malformed", "twice"),
        ({"time": 1, "readings": {"Leak": "yes"}, "confidence": 0.9}, "malformed", "confidence goes with"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_rejection_names_its_cause(report, reason, words):
    assessor = cases.assessor()
    (event,) = assessor.post(report)
    assert (event["reason"], event["sequence"]) == (reason, None)
    assert words in event["message"]
    assert not assessor.pirs


json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(["Leak", "Noise", "yes", "auto", "", "1"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["Leak", "Noise", "yes"]), inner),
    max_leaves=4,
)


@given(st.lists(st.dictionaries(st.sampled_from(sorted(FIELDS)), json_values, max_size=2), max_size=20))
def test_no_report_raises_or_gives_what_json_cannot_hold(changes):
    assessor = cases.assessor(more="defaults: {Fault: no}")
    for change in changes:
        for base in ({"variable": "Leak"}, {"variable": "Noise"}, {}, LEAK):
            events = assessor.post(json.dumps({"time": 100} | base | change))
            assert events
            json.dumps(events, allow_nan=False)
    for name in list(assessor.pirs):
        assert assessor.restore(name, assessor.save(name)) == []


def test_an_unknown_name_is_warned_of_once(caplog):
    assessor = cases.assessor()
    for time in range(3):
        assessor.post({"time": time, "unit": "dB", "readings": {"Noise": 3, "battery": 97}})
    assert ["unit" in caplog.messages[0], "battery" in caplog.messages[1], len(caplog.messages)] == [True, True, 2]


def test_a_pandas_timestamp_is_a_time():
    (update,) = cases.assessor().post(LEAK | {"time": pd.Timestamp("2026-01-01 01:00+01:00")})
    assert update["time"] == "2026-01-01T00:00:00Z"


def test_with_several_models_a_report_must_name_one():
    assessor = Assessor([cases.model("pump"), cases.model("match")])
    assert assessor.post(LEAK)[0]["reason"] == "unknown-pir"
    assert assessor.post(LEAK | {"pir": "pump/a/b"})[0]["pir"] == "pump/a/b"


def test_a_live_report_takes_the_records_time_and_cannot_be_far_ahead():
    assessor, now = cases.assessor(), 1_000_000 * SECOND
    undated = LEAK | {"time": None}
    assert assessor.post(undated, "a", Arrival(now, 60 * SECOND))[0]["time"] == "1970-01-01T00:01:00Z"
    assert assessor.post(LEAK | {"time": 1_003_600}, "b", Arrival(now))[0]["reason"] == "future"
    assert assessor.post(undated, "c", Arrival(now))[0]["time"] == "1970-01-12T13:46:40Z"


def test_an_undated_override_expires_nothing_on_an_old_feed():
    assessor, arrival = cases.assessor(more='sources: {"*": {ttl: 1m}}'), Arrival(1_000_000 * SECOND)
    assessor.post(LEAK, "a", arrival)
    *_, update = assessor.post({"source": "x", "variable": "Noise", "level": "ignored"}, "b", arrival)
    assert (update["time"], update["probabilities"]["Leak"]["yes"]) == ("1970-01-01T00:01:40Z", 1)


def test_a_pir_has_room_for_so_many_channels(monkeypatch):
    monkeypatch.setattr(admission, "MAX_CHANNELS", 3)
    assessor = cases.assessor()
    outcomes = [assessor.post(LEAK | {"source": source})[0].get("reason") for source in "abcd"]
    assert outcomes == [None, None, None, "too-large"]
    assessor.post({"time": 101, "source": "a", "variable": "Leak", "retract": True})
    assessor.post(LEAK | {"source": "d"})
    assert [channel.source for channel in assessor._pirs["pump"].state.channels] == ["b", "c", "d"]


@pytest.mark.parametrize(("contradiction", "trigger"), [("Game", "conflict"), ("Commentary", "impossible")])
def test_a_discounted_channel_returns_after_twenty_calm_reports_in_a_row(contradiction, trigger):
    assessor, clock = cases.assessor("match"), iter(range(1000))

    def say(source, variable, state):
        return assessor.post({"time": next(clock), "source": source, "variable": variable, "state": state})

    say("steward", "Game", "no")
    assert say("radio", contradiction, "yes")[0]["trigger"] == trigger
    states = ["no"] * 19 + ["yes"] + ["no"] * 20
    steps = [say("radio", contradiction, state) for state in states]
    assert [len(events) for events in steps] == [1] * 39 + [2]
    assert steps[-1][0]["changes"] == [
        {"source": "radio", "variable": contradiction, "from": "discounted", "to": "trusted"}
    ]


def test_noisy_sources_settle():
    assessor, random = cases.assessor(), Random(1)
    reports = [
        {"time": n, "source": f"s{n % 5}", "state": random.choices(["yes", "no"], [9, 1])[0]} for n in range(500)
    ]
    events = [event for report in reports for event in assessor.post(report | {"variable": "Leak"})]
    assert 0 < sum(event["type"] == "revised-default" for event in events) <= 5


@pytest.mark.parametrize(
    ("typed", "source", "belief"),
    [
        *[(typed, "patrol-boat-1", 0.2174) for typed in ("Patrol_Boat_1", "patrol boat 1", "PatrolBoat1")],
        ("CAM_7", "CAM_7", 0.2174),
        ("camera", "camera", 1),
        ("gate-1-11", "gate-1-11", 1),
    ],
)
def test_a_listed_source_is_known_however_it_is_typed(typed, source, belief):
    doubted = dict.fromkeys(["patrol-boat-1", "cam-*", "gate-11-1"], {"reliability": 0.6})  # noqa: RUF024
    assessor = cases.assessor(more=f"sources: {json.dumps(doubted)}")
    (update,) = assessor.post(LEAK | {"source": typed, "variable": "Fault"})
    assert update["readings"][0]["source"] == source
    assert update["probabilities"]["Fault"]["yes"] == pytest.approx(belief, abs=1e-4)
