"""A broken sensor or a changed process: the verdict, what is said of it, and "this is normal now"."""

import numpy as np
import pytest

from stream.assess import Arrival, Assessor
from stream.explain import briefing, explain
from stream.messages.times import SECOND, parse_time
from tests.normal.plants import altered, flagged, last_update, plant, reports, updates, verdict, verdicts

LATER = slice(60, None)
UPSET = {"a": 3, "b": -3, "c": 4, "e": -3}


def minutes_from(frame, row, time):
    return (parse_time(time) - frame.index[row].value) / (60 * SECOND)


def test_normal_rows_are_seldom_flagged_or_surprising(model):
    later = updates(model, plant(1))
    assert np.mean([verdict(each) != "" for each in later]) < 0.01
    assert np.mean([any(reading["surprising"] for reading in each["readings"]) for each in later]) < 0.01
    assert all(("diagnosis" in each) == (verdict(each) != "") for each in later)


@pytest.mark.parametrize("name", "ace")
def test_an_offset_within_the_usual_range_is_blamed_on_its_sensor_in_its_unit(model, name):
    frame = altered(plant(2, 120), LATER, **{name: 2.5})
    later = updates(model, frame)
    assert np.mean([verdict(each) == name for each in later[65:]]) > 0.95
    diagnosis = later[100]["diagnosis"]
    assert diagnosis["blame"] == "sensor" and f"The blame is on {name}" in diagnosis["message"]
    assert np.mean([each["diagnosis"]["off"][0]["off"] for each in later[70:110]]) == pytest.approx(2.5, abs=0.3)
    assert abs(minutes_from(frame, 60, diagnosis["since"])) <= 3


def test_two_broken_sensors_are_both_named(model):
    assert verdicts(model, altered(plant(3, 120), LATER, a=4, f=-5))[-1] == "a f"


def test_many_that_move_are_the_process_and_none_is_ignored(model):
    frame = altered(plant(4, 160), slice(60, 120), **UPSET)
    later = updates(model, frame)
    assert {verdict(each) for each in later[63:120]} == {"process"}
    assert not later[119]["revised"] and later[119]["firing"] == ["abnormal"]
    diagnosis = later[119]["diagnosis"]
    assert diagnosis["blame"] == "process" and abs(minutes_from(frame, 60, diagnosis["since"])) <= 2
    assert diagnosis["off"][0]["variable"] in UPSET
    assert verdict(later[-1]) == "" and not later[-1]["firing"]


def test_an_upset_is_seen_while_a_sensor_is_set_aside(model):
    frame = altered(altered(plant(5, 220), LATER, d=5), slice(160, None), **UPSET)
    assert [*verdicts(model, frame)[[150, 170, -1]]] == ["d", "process", "process"]


def test_a_repaired_sensor_returns(model):
    found = verdicts(model, altered(plant(6, 170), slice(60, 120), b=6))
    assert (found[119], found[-1]) == ("b", "")


def test_one_spike_pages_nobody(model):
    assert not any(each["firing"] for each in updates(model, altered(plant(7, 100), slice(60, 61), c=40)))


def test_a_stuck_sensor_is_named(model):
    frame = plant(8, 140)
    frame.loc[frame.index[LATER], "e"] = 50.0
    assert verdicts(model, frame)[-1] == "e"


def test_a_feed_that_falls_silent_clears_no_alert(model):
    assessor = Assessor(model)
    for report in reports(frame := altered(plant(9, 90), LATER, **UPSET)):
        assessor.post(report)
    events = assessor.advance("model", frame.index[-1].value + 30 * 86400 * SECOND)
    assert not [each for each in events if each["type"] == "alert" and each["status"] == "resolved"]
    assert "abnormal" in explain(assessor, "model")["firing"]


def test_rounding_and_gaps_in_the_live_feed_raise_no_alarm(model):
    frame = plant(10, 400)
    worse = frame.round(1).mask(np.random.default_rng(0).random(frame.shape) < 0.05)
    assert flagged(model, worse).mean() <= flagged(model, frame).mean() + 0.01


def test_the_alert_and_explain_give_the_diagnosis(model):
    assessor = Assessor(model)
    events = [event for each in reports(altered(plant(11, 80), LATER, **UPSET)) for event in assessor.post(each)]
    (alert,) = [each for each in events if each["type"] == "alert"]
    assert "The process has changed" in alert["message"] and " expected" in alert["message"]
    explanation = explain(assessor, "model")
    assert explanation["diagnosis"] == last_update(events)["diagnosis"]
    assert explanation["diagnosis"]["message"] in briefing(explanation)


def new_set_point():
    """It moves at row 60 and is declared normal at 100. At 240 the plant is upset again, back to its old levels."""
    log = [*reports(altered(plant(12, 270), slice(60, 240), **UPSET))]
    log.insert(
        100,
        {"id": "accepted", "source": "operator", "variable": "condition", "state": "normal", "time": log[99]["time"]},
    )
    return log


def test_this_is_normal_now_ends_the_alarm_and_watches_the_new_level(model):
    assessor = Assessor(model)
    later = [last_update(assessor.post(report)) for report in new_set_point()]
    assert later[99]["firing"] == ["abnormal"]
    assert not any(each["firing"] for each in later[100:241])
    assert later[-1]["firing"] == ["abnormal"]
    assert np.mean([each["readings"][0]["expected"] for each in later[200:240]]) == pytest.approx(53, abs=0.7)


def test_this_is_normal_now_accepts_a_recalibrated_sensor_for_that_pir_alone(model):
    assessor, frame = Assessor(model), altered(plant(13, 200), LATER, a=4)
    for row, report in enumerate(reports(frame)):
        found = [verdict(last_update(assessor.post(report | {"pir": pir}))) for pir in ("model/1", "model/2")]
        if row == 100:
            assessor.post({"pir": "model/1", "variable": "condition", "state": "normal", "time": report["time"]})
    assert found == ["", "a"]


def test_an_undated_this_is_normal_now_does_not_cut_off_a_feed_that_lags(model):
    assessor, log = Assessor(model), new_set_point()
    del log[100]["time"]
    for report in log[:140]:
        arrived = parse_time(report.get("time") or log[99]["time"]) + 5 * 3600 * SECOND
        events = assessor.post(report, arrival=Arrival(arrived, arrived))
        assert all(each["type"] != "rejected-report" for each in events)
    assert last_update(events)["time"] == "2027-01-01T02:18:00Z" and not last_update(events)["firing"]


def test_a_mistaken_this_is_normal_now_can_be_retracted(model):
    assessor, log = Assessor(model), new_set_point()
    for report in [*log[:105], {"retracts": "accepted", "time": log[104]["time"]}]:
        assessor.post(report)
    assert [verdict(last_update(assessor.post(report))) for report in log[105:120]][-1] == "process"


def test_a_restored_pir_goes_on_as_the_live_one(model):
    live, restored = Assessor(model), Assessor(model)
    for row, report in enumerate(new_set_point()):
        assert restored.post(report, f"log:{row}") == live.post(report, f"log:{row}")
        if row % 13 == 9:
            stored, restored = restored.save("model"), Assessor(model)
            restored.restore("model", stored)
