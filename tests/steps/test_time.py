"""Silence, alerts, faults and changes of model, where variables change with time."""

import json

import numpy as np
import pytest

from stream.assess import Arrival, Assessor
from stream.messages.times import SECOND, format_time
from stream.model import parse_model

START = 1_767_225_600
ALERT = {"name": "in", "variable": "In", "state": "yes", "above": 0.8, "clear_below": 0.3}
ALARM = np.array([[0.3, 0.7], [0.01, 0.99]])


def host(stays=0.98, begins=0.001, otherwise="quiet", **more):
    """A step is a second."""
    then = {"previous": ["In"], "table": {"yes": [stays, 1 - stays], "no": [begins, 1 - begins]}}

    def sensor(states, table, **rest):
        return {"states": states, "parents": ["In"], "table": dict(zip(["yes", "no"], table, strict=True)), **rest}

    variables = {
        "In": {"states": ["yes", "no"], "table": [0.01, 0.99], "then": then},
        "IDS": sensor(["alert", "quiet"], ALARM.tolist(), otherwise=otherwise),
        "Load": sensor(["low", "high"], [[0.2, 0.8], [0.9, 0.1]], bins=[50]),
        "Weather": {"states": ["dry", "wet"], "table": [0.5, 0.5]},
    }
    return {"step": 1, "variables": variables | more.pop("variables", {}), "watch": ["In"], "alerts": [ALERT]} | more


class Feed:
    def __init__(self, model):
        self.assessor, self.events = Assessor(parse_model(json.dumps(model))), []

    def post(self, second, **report):
        self.events += (events := self.assessor.post({"id": f"r{second}", "time": START + second} | report))
        return events

    def say(self, seconds, **readings):
        for second in seconds:
            self.post(second, readings=readings)
        return self

    def change(self, model):
        saved, self.assessor = self.assessor.save("model"), Feed(model).assessor
        return self.assessor.restore("model", saved)

    @property
    def belief(self):
        return self.assessor.status("model")["probabilities"]["In"]["yes"]

    @property
    def alerts(self):
        return [(each["status"], each["time"]) for each in self.events if each["type"] == "alert"]


def at(second):
    return format_time((START + second) * SECOND)


def test_a_belief_that_only_drifts_back_clears_no_alert_but_a_report_does():
    feed = Feed(host(otherwise=None)).say(range(3), IDS="alert")
    assert len(feed.post(5000, readings={"Weather": "wet"})) == 1
    assert feed.belief == pytest.approx(0.001 / 0.021)
    assert feed.assessor.status("model")["no_data"] == ["in"]
    feed.say([5001], Load=80)
    assert len(feed.alerts) == 1
    feed.say([6000], IDS="quiet")
    assert feed.alerts[1:] == [("resolved", at(6000))]


@pytest.mark.parametrize("dead", ["silent", "unavailable", "ignored"])
def test_a_dead_detector_is_not_a_quiet_one(dead):
    feed = Feed(host(sources={"IDS": {"ttl": 1}} if dead == "silent" else {}, rewind=0)).say(range(3), IDS="alert")
    before = feed.belief
    if dead == "unavailable":
        feed.post(2.5, readings={"IDS": "unavailable"})
    elif dead == "ignored":
        feed.post(3, source="IDS", variable="IDS", level="ignored")
    feed.say([52], Weather="wet")
    assert feed.belief == pytest.approx(1 / 21 + (before - 1 / 21) * 0.979**50)
    feed.say([999], Weather="wet")
    assert len(feed.alerts) == 1


def test_an_alert_fires_at_its_exact_step_in_a_silence_of_a_million():
    feed = Feed(host(1, 2e-6, otherwise=None)).say([0, 1_000_000], Weather="wet")
    assert feed.alerts == [("firing", at(int(np.ceil(np.log(0.2 / 0.99) / np.log1p(-2e-6)))))]
    assert feed.belief == pytest.approx(1 - 0.99 * (1 - 2e-6) ** 1_000_000)


def test_a_belief_that_rises_and_falls_within_a_silence_is_seen():
    wear = {"states": ["new", "worn", "spent"], "table": [1, 0, 0], "becomes": {"new": "worn", "worn": "spent"}}
    wear["lasts"] = {"new": 20_000, "worn": 20_000, "spent": "forever"}
    alert = {"name": "worn", "variable": "Wear", "state": "worn", "above": 0.36, "no_data": "resolve"}
    feed = Feed(host(variables={"Wear": wear}, alerts=[alert])).say([0, 1_000_000], Weather="wet")
    steps = np.arange(100_000)
    above = steps[steps / 20_000 * np.exp(-steps / 20_000) > 0.36]
    assert feed.alerts == [("firing", at(int(above[0]))), ("resolved", at(int(above[-1]) + 1))]


def test_a_state_that_a_long_silence_has_all_but_ruled_out_is_still_possible():
    feed = Feed(host(1, 0)).say([0, 1_000_000], Weather="wet")
    assert feed.belief == 0
    assert [event["type"] for event in feed.post(1_000_001, readings={"In": "yes"})] == ["belief-update", "alert"]
    assert feed.belief == 1


def test_time_passes_on_a_live_feed_as_in_a_log():
    live, log = Feed(host()), Feed(host()).say([0, 1, 2, 60], IDS="alert")
    for second in range(61):
        live.events += live.assessor.tick((START + second) * SECOND)
        if second in (0, 1, 2, 60):
            report = {"id": f"r{second}", "time": START + second, "readings": {"IDS": "alert"}}
            live.events += live.assessor.post(report, None, Arrival((START + second) * SECOND))
    assert live.events == log.events
    assert [status for status, _ in log.alerts] == ["firing", "resolved"]


def test_state_does_not_grow_with_age_or_with_the_reports_in_a_step():
    feed = Feed(host(alerts=[])).say(range(1000, 1100), IDS="quiet", Load=1)
    young = len(feed.assessor.save("model"))
    feed.say(range(1100, 3000), IDS="quiet", Load=1)
    assert len(feed.assessor.save("model")) < young * 1.02
    feed.say([3000 + n / 1000 for n in range(1000)], IDS="quiet")
    assert len(feed.assessor.save("model")) < young * 1.4


@pytest.mark.parametrize(
    ("checks", "broken"),
    [({"stuck_after": 10}, [90] * 15), ({"jump": 30}, [90 + n % 3 for n in range(15)]), ({"jitter": 3}, [60, 99] * 10)],
)
def test_a_faulty_sensors_readings_are_taken_back_and_stay_out(checks, broken):
    feed, spared = Feed(host(sources={"Load": {"health": checks}})), Feed(host())
    sound = [10 + n % 2 for n in range(40)]
    for second, value in enumerate([*sound, *broken, *sound]):
        *_, update = (each for each in feed.post(second, readings={"Load": value}) if each["type"] == "belief-update")
        spared.post(second, readings={} if value > 50 or update["revised"] else {"Load": value})
        if update["revised"] or value < 50:
            assert feed.belief == pytest.approx(spared.belief), second
    assert update["revised"] == []
    assert [status for status, _ in feed.alerts] == ([] if "jump" in checks else ["firing", "resolved"])


def test_a_pin_reaches_back_as_far_as_rewind_and_is_undone_by_its_release():
    feed, without = Feed(host(otherwise=None)).say(range(5), IDS="alert"), Feed(host(otherwise=None))
    before = feed.belief
    feed.post(4.1, source="IDS", variable="IDS", level="ignored")
    assert feed.belief == without.say([0, 4], Weather="dry").belief
    feed.post(4.2, source="IDS", variable="IDS", level="auto")
    assert feed.belief == before


def test_a_late_contradiction_is_settled_in_its_own_step_as_if_it_had_come_on_time():
    reports = [(0, "a", "yes"), (0.5, "b", "no"), (3, "a", "yes"), (6, "c", "no")]
    answers = []
    for order in ([0, 1, 2, 3], [0, 2, 3, 1]):
        feed = Feed(host())
        for second, source, state in (reports[n] for n in order[:-1] if n != 3):
            feed.post(second, source=source, variable="In", state=state)
        feed.say([6], Load=1)
        if order[-1] == 1:
            revision, *_ = feed.post(0.5, source="b", variable="In", state="no")
            assert (revision["trigger"], revision["nogood"]) == ("conflict", ["r0", "r0.5"])
        answers.append((feed.belief, feed.assessor.status("model")["revised"]))
    assert answers[0] == answers[1]


def test_a_late_report_is_checked_against_what_came_before_and_after_it():
    feed = Feed(host(0.99, 0.01, otherwise=None)).say([0], In="no").say([2], In="yes")
    (update,) = feed.post(1, readings={"IDS": "alert"})
    assert update["readings"][0]["predicted"]["alert"] == pytest.approx(ALARM[:, 0].mean())


def test_a_default_on_a_fixed_parent_gives_way_to_the_past_and_revises_all_of_it():
    table = {"yes": {"*": [0.99, 0.01]}, "no": {"yes": [0.3, 0.7], "no": [0.01, 0.99]}}
    variables = {
        "Noisy": {"states": ["yes", "no"], "table": [0.5, 0.5]},
        "IDS": {"states": ["alert", "quiet"], "parents": ["Noisy", "In"], "table": table},
    }
    feed, free = (Feed(host(variables=variables, rewind=1, **more)) for more in ({"defaults": {"Noisy": "no"}}, {}))
    for each in (feed, free):
        each.say(range(8), IDS="alert", In="no").say([9], Load=1)
    assert [each["level"] for each in feed.assessor.status("model")["revised"]] == ["retracted"]
    assert feed.belief == free.belief


@pytest.mark.parametrize("variable", [{"variable": "IDS", "state": "alert"}, {"variable": "Weather", "state": "wet"}])
def test_naming_a_report_survives_redelivery_and_says_when_it_is_not_held(variable):
    feed = Feed(host(rewind=5))
    first, correction, retraction = variable, variable | {"corrects": "r1", "confidence": 0.9}, {"retracts": "r2"}
    sent = [(1, first), (2, correction), (3, retraction)]
    assert [feed.post(second, **report)[0].get("cause") for second, report in sent] == [
        "report",
        "report",
        "retraction",
    ]
    assert {feed.post(second, **report)[0]["reason"] for second, report in sent} <= {"duplicate", "stale"}
    assert feed.assessor.status("model")["standing"] == []
    for report in ({"retracts": "r9"}, variable | {"corrects": "r9"}):
        (rejected,) = feed.post(4, **report)
        assert (rejected["reason"], "does not hold" in rejected["message"]) == ("unknown-report", True)


def test_withdrawing_a_report_brings_back_the_one_that_it_replaced_only_on_a_changing_variable():
    feed = Feed(host(watch=["Load", "Weather"])).say([0.1], Load=1, Weather="dry").say([0.2], Load=99, Weather="wet")
    (update,) = feed.post(0.3, retracts="r0.2")
    assert update["probabilities"] == {"Load": {"low": 1, "high": 0}, "Weather": {"dry": 0.5, "wet": 0.5}}
    assert feed.post(0.4, variable="Load", retract=True)[0]["probabilities"]["Load"]["low"] < 1


def test_a_report_past_rewind_cannot_be_withdrawn():
    feed = Feed(host(rewind=2)).say([0, 1], IDS="alert")
    assert [feed.post(3, retracts=name)[0].get("reason") for name in ("r0", "r1")] == ["stale", None]


CHANGES = {
    "another alert": lambda model: model | {"alerts": []},
    "a longer rewind": lambda model: model | {"rewind": 100},
    "states in another order": lambda model: json.loads(
        json.dumps(model)
        .replace('["yes", "no"], "table": [0.01, 0.99]', '["no", "yes"], "table": [0.99, 0.01]')
        .replace("[0.98, 0.020000000000000018]", "[0.02, 0.98]")
        .replace("[0.001, 0.999]", "[0.999, 0.001]")
    ),
    "another variable that lasts": lambda model: (
        model | {"variables": {"Up": {"states": ["yes", "no"], "lasts": 9}} | model["variables"]}
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_what_has_built_up_outlasts_a_change_of_model_and_a_change_back(change):
    model = host(rewind=2)
    feed, kept = (Feed(model).say(range(4), IDS="alert").say([8], Load=80) for _ in range(2))
    for each in (CHANGES[change](model), model):
        assert feed.change(each)[0]["cause"] == "model"
        assert feed.belief == pytest.approx(kept.belief)
    assert feed.post(9, retracts="r8")[0]["probabilities"] == kept.post(9, retracts="r8")[0]["probabilities"]


def test_a_model_can_gain_steps_change_them_and_lose_them():
    fixed = host(otherwise=None)
    del fixed["step"], fixed["variables"]["In"]["then"]
    feed = Feed(fixed).say([0], IDS="alert").say([4], Load=80)
    snapshot = feed.belief
    for model in (host(), host(step=2), host(step=0.5)):
        feed.change(model)
        assert feed.belief == Feed(model).say([0], IDS="alert").say([4], Load=80).belief
    feed.change(fixed)
    assert feed.belief == snapshot


def test_a_past_that_a_new_model_forbids_is_dropped():
    sure = {"*": {"reliability": 1}}
    feed = Feed(host(sources=sure)).say([0], In="yes").say([1], In="no").say([2], Weather="wet")
    assert feed.change(host(1, 0, sources=sure))[0]["probabilities"]["In"]["yes"] == 1
