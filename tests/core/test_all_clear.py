"""What is no measurement is no evidence, and an alert resolves only on evidence."""

import json
from itertools import count

import numpy as np
import pytest

from stream.assess import Assessor
from stream.model import ModelError, parse_model

FIRE = {
    "variables": {
        "Fire": {"states": ["yes", "no"], "table": [0.01, 0.99]},
        "Heat": {
            "states": ["cool", "hot"],
            "bins": [50],
            "limits": [-40, 300],
            "missing": [85, "ERR"],
            "parents": ["Fire"],
            "table": {"yes": [0.01, 0.99], "no": [0.9999, 0.0001]},
        },
        "Smell": {"states": ["yes", "no"], "parents": ["Fire"], "table": {"yes": [0.6, 0.4], "no": [0.3, 0.7]}},
    },
    "alerts": [
        {"name": "fire", "variable": "Fire", "state": "yes", "above": 0.8, "clear_below": 0.2},
        {"name": "broken", "health": "Heat"},
    ],
}
NO_MEASUREMENTS = [-9999, "-9999", 85, "85.0", 1e9, "err", "unavailable", "Unknown"]


class Feed:
    """A report a second."""

    def __init__(self, alert=(), **model):
        model = FIRE | {"alerts": [FIRE["alerts"][0] | dict(alert), FIRE["alerts"][1]]} | model
        self.assessor, self._clock = Assessor(parse_model(json.dumps(model))), count(1000)
        self.alerts, self.update = [], None

    def post(self, wait=0, **report):
        for _ in range(wait):
            next(self._clock)
        events = self.assessor.post({"time": next(self._clock)} | report)
        assert all(event["type"] != "rejected-report" for event in events), events
        self.alerts += [(each["name"], each["status"]) for each in events if each["type"] == "alert"]
        self.update = self.assessor.status("model")
        assert self.assessor.restore("model", self.assessor.save("model")) == []
        return events

    def heat(self, *values):
        for value in values:
            self.post(readings={"Heat": value})

    def change_model(self, **model):
        saved, self.assessor = self.assessor.save("model"), Feed(**model).assessor
        return self.assessor.restore("model", saved)

    @property
    def fire(self):
        return [status for name, status in self.alerts if name == "fire"]


@pytest.mark.parametrize("sent", NO_MEASUREMENTS)
@pytest.mark.parametrize("field", ["value", "state", "readings"])
def test_what_is_no_measurement_withdraws_the_reading_and_clears_nothing(sent, field):
    feed = Feed()
    feed.heat(120)
    feed.post(**({"readings": {"Heat": sent}} if field == "readings" else {"variable": "Heat", field: sent}))
    assert feed.update["probabilities"]["Fire"]["yes"] == 0.01
    assert feed.update["readings"][0]["invalid"]
    assert (feed.alerts, feed.update["no_data"]) == ([("fire", "firing")], ["fire"])
    assert feed.assessor.firing("model")[0]["no_data"] is True
    feed.heat(20)
    assert (feed.fire, "no_data" in feed.update) == (["firing", "resolved"], False)


@pytest.mark.parametrize(("quality", "good"), [("Bad", 0), ("uncertain", 0), (False, 0), (24, 0), (192, 1), ("OK", 1)])
def test_a_quality_flag_counts_in_reports_and_in_a_feeds_messages(quality, good):
    for model, report in [
        ({}, {"variable": "Heat", "value": 120, "quality": quality}),
        ({}, {"readings": {"Heat": 120}, "quality": quality}),
        ({"input": {}}, {"Heat": 120, "quality": quality}),
        ({"input": {"readings": {"Heat": "v"}, "quality": "tag.q"}}, {"v": 120, "tag": {"q": quality}}),
    ]:
        feed = Feed(**model)
        feed.post(**report)
        assert len(feed.fire) == good


def test_a_state_called_unknown_is_a_state():
    model = parse_model("variables: {Track: {states: [friend, unknown], table: [0.5, 0.5]}}")
    (update,) = Assessor(model).post({"time": 1, "readings": {"Track": "Unknown"}})
    assert update["probabilities"]["Track"]["unknown"] == 1


@pytest.mark.parametrize(("entry", "words"), [("limits: [9, 1]", "lower first"), ("missing: [b]", "both a state")])
def test_senseless_limits_and_codes_are_refused(entry, words):
    with pytest.raises(ModelError, match=words):
        parse_model(f"variables: {{V: {{states: [a, b], {entry}}}}}")


def test_a_run_of_them_is_a_fault_until_a_measurement_comes():
    feed = Feed(sources={"Heat": {"ttl": "10s"}})
    feed.heat(20, -200, -200, 20, -200, -200)
    assert feed.alerts == []
    revision, _, alert = feed.post(readings={"Heat": -200})
    assert (revision["fault"], alert["name"], alert["cause"]) == ("invalid", "broken", "health")
    feed.post(wait=60, readings={"Heat": "unavailable"})
    assert feed.alerts == [("broken", "firing")]
    feed.heat(20)
    assert (feed.alerts[1:], feed.update["revised"]) == ([("broken", "resolved")], [])


def test_a_sensor_that_says_unavailable_once_is_overdue_after_its_ttl_and_saying_it_again_mends_nothing():
    feed = Feed(sources={"Heat": {"ttl": "10s"}})
    feed.heat(20, "unavailable")
    feed.post(wait=60, readings={"Heat": "unavailable"})
    assert feed.alerts == [("broken", "firing")]


def test_weak_sensors_cannot_clear_what_a_dead_one_saw_but_strong_evidence_can():
    feed = Feed(sources={"*": {"ttl": "10s"}}, alerts=FIRE["alerts"][:1])
    feed.heat(120)
    for _ in range(30):
        feed.post(readings={"Smell": "no"})
    assert feed.update["no_data"] == ["fire"]
    feed.post(source="warden", variable="Fire", state="no")
    assert feed.fire == ["firing", "resolved"]
    assert "Heat" not in [each.source for each in feed.assessor._pirs["model"].state.channels]


@pytest.mark.parametrize(
    ("report", "cause"),
    [
        ({"variable": "Heat", "retract": True}, "retraction"),
        ({"source": "Heat", "variable": "Heat", "level": "ignored"}, "override"),
        ({"close": True}, "close"),
    ],
)
def test_a_person_can_clear_it(report, cause):
    feed = Feed(sources={"Heat": {"ttl": "10s"}}, alerts=FIRE["alerts"][:1])
    feed.heat(120)
    *_, alert = feed.post(wait=60, **report)
    assert (alert["status"], alert["cause"]) == ("resolved", cause)


def test_a_model_can_ask_for_it_to_resolve():
    feed = Feed({"no_data": "resolve"})
    feed.heat(120)
    assert feed.post(readings={"Heat": -9999})[-1]["cause"] == "health"
    assert feed.fire == ["firing", "resolved"]


def test_a_lost_reading_still_overturns_the_default_that_it_did():
    feed = Feed(defaults={"Fire": "no"}, sources={"*": {"ttl": "10s"}})
    feed.post(source="warden", variable="Fire", state="yes")
    feed.post(wait=60, readings={"Smell": "no"})
    assert (feed.update["revised"], feed.update["probabilities"]["Fire"]["yes"]) == ([], 0)
    assert (feed.fire, feed.update["no_data"]) == (["firing"], ["fire"])


def test_a_sensor_that_was_lost_before_the_alert_has_no_say_in_it():
    feed = Feed(sources={"Heat": {"ttl": "10s"}})
    feed.heat(20)
    feed.post(wait=60, source="probe", variable="Heat", value=120)
    feed.post(source="probe", variable="Heat", value=-9999)
    assert feed.update["no_data"] == ["fire"]


def test_a_bad_value_does_not_restart_the_wait_but_a_lone_report_still_lapses():
    feed = Feed({"for": "5s"}, sources={"Heat": {"ttl": "3s"}})
    feed.heat(120)
    feed.post(wait=60, readings={"Smell": "no"})
    assert feed.fire == []
    feed.heat(120, 120, -9999, 120, 120, 120)
    assert feed.fire == ["firing"]


def test_publish_sends_the_update_in_which_an_alert_comes_to_lack_data():
    feed = Feed(publish={"every": "1h"})
    feed.heat(120)
    assert [len(feed.post(readings={"Heat": value})) for value in (121, -9999, -9999, 122, 123)] == [0, 1, 0, 1, 0]


NOISE = np.random.default_rng(0).normal(0, 0.3, 200).round(2)
FAULTS = {
    "stuck": ({"stuck_after": 10}, lambda level: np.full(60, level + 99.0)),
    "jump": ({"jump": 30}, lambda level: level + 99 + NOISE[:60]),
    "leap out of range": ({"range": [0, 110]}, lambda level: level + 99 + NOISE[:60]),
    "slow drift": ({"range": [0, 110]}, lambda level: level + np.arange(200) * 0.7 + NOISE),
    "noise": ({"jitter": 2}, lambda level: level + 40 + 30 * (np.arange(60) % 2)),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(("level", "alerts"), [(20, ["firing", "resolved"]), (70, ["firing"])])
def test_setting_a_sensor_aside_clears_only_an_alarm_that_its_fault_raised(fault, level, alerts):
    checks, broken = FAULTS[fault]
    feed = Feed(sources={"Heat": {"health": checks}})
    feed.heat(*(level + NOISE[:80]).tolist(), *broken(level).tolist())
    assert [each["level"] for each in feed.update["revised"]] == ["ignored"]
    assert feed.fire == ([] if (fault, level) == ("leap out of range", 20) else alerts)  # that is caught at once


def test_a_new_model_neither_mends_a_broken_sensor_nor_clears_its_alert():
    feed = Feed(sources={"Heat": {"health": {"stuck_after": 5}}})
    feed.heat(70, 71, *[72] * 6)
    (update,) = feed.change_model(sources={"Heat": {"health": {"stuck_after": 6}}})
    assert (update["firing"], update["no_data"]) == (["fire", "broken"], ["fire"])
    assert feed.change_model()[0]["revised"] == []
