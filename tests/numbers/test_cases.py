"""What the random cases leave out: angles, extremes, changes of model, revision and alerts."""

import json
from math import isfinite
from random import Random

import pytest

from tests.numbers.cases import assert_agrees, assert_checked, assessor_of, near, update_in
from tests.numbers.oracle import Oracle, Reading

FAULT = {"states": ["yes", "no"], "table": [0.1, 0.9]}
LASTING = FAULT | {"then": {"previous": ["Fault"], "table": {"yes": [0.9, 0.1], "no": [0.05, 0.95]}}}
HEAT = {"parents": ["Fault"], "mean": {"yes": 80, "no": 60}, "sd": 5}


def post(assessor, time, **readings):
    return update_in(assessor.post({"time": time, "readings": readings}))


def fault_in(update):
    return update["probabilities"]["Fault"]["yes"]


def following(summary, name="Before", **keys):
    """Heat is its summary, give or take 1, and 2 more with a fault."""
    heat = {"parents": ["Fault", name], "mean": {"yes": 2, "no": 0}, "sd": 1, "slopes": {name: 1}} | keys
    variables = {"Fault": LASTING, name: {"mean": 0, "sd": 20} | summary, "Heat": heat}
    return {"step": 10, "rewind": 10, "variables": variables}


@pytest.mark.parametrize(
    "summary", [{"previous": "Heat"}, {"average": "Heat", "over": 3}, {"baseline": "Heat", "over": 3}]
)
def test_an_angle_near_north_is_as_a_plain_number_near_zero(summary):
    random, plain, round_ = Random(1), assessor_of(following(summary)), assessor_of(following(summary, angle=360))
    for time in range(0, 120, 10):
        value = random.gauss(0, 2)
        expected, found = post(plain, time, Heat=value), post(round_, time, Heat=value + 360 * random.randint(-1, 2))
        assert fault_in(found) == near(fault_in(expected))
        (wanted,), (reading,) = expected["readings"], found["readings"]
        fields = {key: wanted[key] for key in ("spread", "off", "distance")}
        assert_checked(reading, fields | {"expected": wanted["expected"] % 360})


def test_an_angle_may_go_round_and_round():
    assessor = assessor_of(following({"previous": "Heat"}, angle=360, mean=50))
    for step in range(20):
        (reading,) = post(assessor, 10 * step, Heat=50 * (step + 1) % 360)["readings"]
        assert (reading["off"], reading["distance"]) == near((0, 0))


def test_a_counter_counts_its_rise_in_each_step():
    pulses = {"parents": ["Fault"], "mean": 10, "sd": {"yes": 9, "no": 1}, "counter": True}
    assessor = assessor_of({"step": 10, "variables": {"Fault": LASTING, "N": pulses}, "sources": {"N": {"ttl": 60}}})
    totals = {0: 1000, 10: 1011, 40: 1040, 50: 3, 60: 13, 200: 900}
    offs = [post(assessor, time, N=total)["readings"][0].get("off") for time, total in totals.items()]
    assert offs == [None, near(1), near(-1), None, near(0), None]


@pytest.mark.parametrize("tails", [None, 4])
@pytest.mark.parametrize("wild", [1e9, 1e17, 1e300, -1.7e308])
def test_a_wild_reading_is_checked_against_the_same_prediction_and_then_forgotten(wild, tails):
    model = following({"previous": "Heat"})
    model["variables"]["Smoke"] = HEAT
    model["noise"] = [{"of": ["Heat", "Smoke"], "correlations": [[0.5]], "tails": tails}]
    tame, assessor = assessor_of(model), assessor_of(model)
    for each in (tame, assessor):
        post(each, 0, Heat=3, Smoke=61)
    wanted, update = post(tame, 10, Heat=4, Smoke=63)["readings"][0], post(assessor, 10, Heat=wild, Smoke=63)
    json.dumps(update, allow_nan=False)
    assert update["readings"][0]["surprising"]
    assert [update["readings"][0][key] for key in ("expected", "spread")] == near(
        [wanted["expected"], wanted["spread"]]
    )
    json.dumps(post(assessor, 20, Heat=5.5), allow_nan=False)
    assert 5.5 <= post(assessor, 30, Heat=6)["readings"][0]["expected"] <= 7.5
    assert assessor.restore("model", assessor.save("model")) == []


@pytest.mark.parametrize("stepped", [False, True])
def test_evidence_beyond_the_range_of_floats_can_be_outweighed(stepped):
    sharp = {"parents": ["Fault"], "mean": {"yes": 100, "no": 0}, "sd": 1, "fresh": stepped}
    model = {"variables": {"Fault": FAULT, "A": sharp, "B": sharp}} | ({"step": 10, "rewind": 0} if stepped else {})
    assessor = assessor_of(model)
    assert fault_in(post(assessor, 0, A=100)) == 1
    update = post(assessor, 30, B=0.01)
    assert 0.1 < fault_in(update) < 0.9
    assert_agrees(update, Oracle(model, [Reading("A", "A", 0, 100), Reading("B", "B", 30, 0.01)], now=30))


def test_no_reading_is_impossible():
    assessor = assessor_of({"variables": {"Fault": FAULT, "Heat": HEAT | {"sd": {"yes": 9, "no": 1e-9}}}})
    assessor.post({"time": 0, "variable": "Fault", "state": "no"})
    update = post(assessor, 1, Heat=1e300)
    assert fault_in(update) == 0
    assert isfinite(update["readings"][0]["distance"])


def test_a_model_may_have_only_numbers():
    model = {"variables": {"A": {"mean": 1, "sd": 2}, "B": {"parents": ["A"], "slopes": {"A": 3}, "mean": 0, "sd": 1}}}
    assert_agrees(post(assessor_of(model), 0, B=5), Oracle(model, [Reading("B", "B", 0, 5)]))


@pytest.mark.parametrize("sent", [-999, 500, "unavailable", "ERR"])
def test_what_is_no_measurement_is_integrated_out(sent):
    heat = HEAT | {"limits": [-1000, 200], "missing": ["-999", "ERR"]}
    assessor = assessor_of({"variables": {"Fault": FAULT, "Heat": heat}})
    post(assessor, 0, Heat=80)
    update = post(assessor, 1, Heat=sent)
    assert (fault_in(update), update["readings"][0]["invalid"]) == (0.1, str(sent))
    assert update["estimates"]["Heat"]["mean"] == near(62)


@pytest.mark.parametrize(
    ("report", "cause"),
    [
        ({"variable": "Heat", "value": "hot"}, "should be a finite number"),
        ({"variable": "Heat", "value": True}, "is a number"),
        ({"variable": "Heat", "value": 1, "confidence": 0.9}, "its value and nothing else"),
        ({"variable": "Heat", "likelihood": {"a": 1}}, "its value and nothing else"),
        ({"variable": "Before", "value": 1}, "worked out from Heat"),
        ({"variable": "Before", "value": "unavailable"}, "worked out from Heat"),
        ({"variable": "Hat", "value": 1}, "its variables are Fault, Before, Heat."),
    ],
)
def test_an_unusable_report_is_rejected_with_its_cause(report, cause):
    (event,) = assessor_of(following({"previous": "Heat"})).post({"time": 0} | report)
    assert cause in event["message"]


def carried(assessor, model):
    heir = assessor_of(model)
    return heir, update_in(heir.restore("model", assessor.save("model")))


@pytest.mark.parametrize("stepped", [False, True])
def test_numbers_can_become_bins_and_back(stepped):
    bins = {
        "states": ["low", "high"],
        "bins": [70],
        "parents": ["Fault"],
        "table": {"yes": [0.2, 0.8], "no": [0.9, 0.1]},
    }
    timing, fault = ({"step": 10}, LASTING) if stepped else ({}, FAULT)
    numeric, binned = (timing | {"variables": {"Fault": fault, "Heat": heat}} for heat in (HEAT, bins))
    assessors, answers = [assessor_of(numeric), assessor_of(binned)], []
    for assessor in assessors:
        answers.append([fault_in(post(assessor, time, Heat=value)) for time, value in ((0, 66), (10, 72))][-1])
    heir, update = carried(assessors[0], binned)
    assert [fault_in(carried(heir, numeric)[1]), fault_in(update)] == near(answers)

    post(heir, 20, Heat="high")
    heir, update = carried(heir, numeric)
    assert update["estimates"]["Heat"]["sd"] > 5
    assert post(heir, 30, Heat=70)["readings"][0]["distance"] < 4


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (following({"baseline": "Heat", "over": 2}, "Usual", mean=0), 11),
        (following({"baseline": "Heat", "over": 2}, mean=0, sd=3), 11),
        (following({"previous": "Heat"}, mean=0), 17),
    ],
    ids=["renamed", "kept", "of another kind"],
)
def test_a_summary_outlives_a_change_of_model_if_it_means_the_same(model, expected):
    assessor = assessor_of(following({"baseline": "Heat", "over": 2}))
    for step, value in enumerate([10, 12, 14, 15, 16, 17]):
        post(assessor, 10 * step, Heat=value)
    assert post(carried(assessor, model)[0], 60, Heat=0)["readings"][0]["expected"] == near(expected)


@pytest.mark.parametrize("stepped", [False, True])
def test_a_surprising_number_revises_a_default_which_later_returns(stepped):
    heat = HEAT | {"mean": {"yes": 160, "no": 60}, "fresh": stepped}
    model = {"variables": {"Fault": FAULT, "Heat": heat}, "defaults": {"Fault": "no"}, "policy": "eager"}
    assessor = assessor_of(model | ({"step": 10} if stepped else {}))
    revision, update = assessor.post({"id": "hot", "time": 0, "variable": "Heat", "value": 158})
    assert (revision["trigger"], revision["limit"], revision["before"]) == ("distance", 4, near(19.6))
    assert [each["variable"] for each in revision["changes"]] == ["Fault"]
    assert "parents of" not in json.dumps(revision)
    assert update["readings"][0]["surprising"]
    assert fault_in(update) == near(1)
    revision, update = assessor.post({"time": 1, "corrects": "hot", "variable": "Heat", "value": 61})
    assert (revision["trigger"], fault_in(update)) == ("reinstated", 0)


@pytest.mark.parametrize("stepped", [False, True])
@pytest.mark.parametrize("loss", [{"Door": "shut"}, {"Heat": "unavailable"}], ids=["expired", "invalid"])
def test_an_alert_outlasts_a_lost_numeric_sensor(loss, stepped):
    variables = {
        "Fault": LASTING if stepped else FAULT,
        "Heat": HEAT,
        "Door": {"states": ["open", "shut"], "table": [0.5, 0.5]},
    }
    alerts = [{"name": "hot", "variable": "Fault", "state": "yes", "above": 0.8}]
    model = {"variables": variables, "alerts": alerts, "sources": {"Heat": {"ttl": 60}}}
    assessor = assessor_of(model | ({"step": 10} if stepped else {}))
    assert post(assessor, 0, Heat=85)["firing"] == ["hot"]
    update = post(assessor, 500 if "Door" in loss else 50, **loss)
    assert fault_in(update) < 0.8
    assert update["firing"] == update["no_data"] == ["hot"]
    assert post(assessor, 510, Heat=58)["firing"] == []
