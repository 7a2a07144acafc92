"""The sensors' weights of evidence."""

from itertools import combinations
from math import log, log2
from random import Random

import orjson
import pytest

from stream.explain import briefing, explain, odds
from stream.explain.shares import compromise
from tests.explain.engines import NUMBERS, Engine, log_odds, shapley
from tests.explain.test_explain import EXPLANATION, YES_NO, Joint, assessed

FAULT = {"Fault": {**YES_NO, "table": [0.01, 0.99]}}


def evidence_of(assessor, pir="case"):
    """With its weights by name, once they are known to be plain JSON and to add up."""
    saved, explanation = assessor.save(pir), explain(assessor, pir)
    assert assessor.save(pir) == saved
    assert orjson.loads(orjson.dumps(explanation)) == EXPLANATION.validate_python(explanation, strict=True)
    answer = explanation["answers"][0]
    evidence = answer["evidence"]
    if evidence["bits"] is not None:
        assert evidence["start"] + sum(each["bits"] for each in evidence["weights"]) == pytest.approx(evidence["bits"])
    named = {each["source"] or each["kind"]: each for each in evidence["weights"]}
    return evidence | {"weights": named, "state": [*answer["probabilities"]].index(answer["state"])}


def field(evidence, key):
    return {name: weight[key] for name, weight in evidence["weights"].items()}


@pytest.mark.parametrize("seed", range(8))
def test_in_a_network_they_are_shapley_values(seed):
    joint = Joint(seed)
    evidence = evidence_of(joint.assessor())

    def value(known):
        return log_odds(joint.marginal("v0", joint.reports.keys() - known), evidence["state"])

    assert evidence["exact"] and evidence["start"] == pytest.approx(value(set()))
    assert field(evidence, "bits") == pytest.approx(shapley(joint.reports, value), abs=1e-7)


@pytest.mark.parametrize("seed", range(5))
def test_with_steps_and_numbers_they_are_too(seed, monkeypatch):
    engine, players = Engine(seed), {*NUMBERS, "Knock", "silence", "older"}
    evidence = evidence_of(assessor := engine.assessor(), "model")

    def value(known):
        return log_odds(engine.probabilities(known), evidence["state"])

    assert (evidence["start"], evidence["bits"]) == pytest.approx((value(set()), value(players)))
    assert field(evidence, "bits") == pytest.approx(shapley(players, value), abs=1e-7)
    sizes = [abs(each) for each in field(evidence, "bits").values()]
    assert sizes == sorted(sizes, reverse=True)

    monkeypatch.setattr(odds, "MAX_EXACT", 0)
    rough = evidence_of(assessor, "model")
    assert not rough["exact"]
    for name, weight in rough["weights"].items():
        assert weight["alone"] == pytest.approx(value({name}) - value(set()), abs=1e-7)
        assert weight["last"] == pytest.approx(value(players) - value(players - {name}), abs=1e-7)


@pytest.mark.parametrize("seed", range(3))
def test_the_compromise_is_shapleys_value_where_players_interact_in_pairs(seed):
    random, players = Random(seed), range(5)
    terms = {frozenset(each): random.gauss(0, 1) for size in (1, 2) for each in combinations(players, size)}

    def value(known):
        return sum(term for members, term in terms.items() if members <= known)

    total = value({*players})
    first, last = [value({each}) for each in players], [total - value({*players} - {each}) for each in players]
    assert compromise(total, first, last) == pytest.approx([*shapley(players, value).values()])


def copies(count):
    """Sensors that read one signal all but exactly, and one that reads something else."""
    signal = {"Signal": {"parents": ["Fault"], "mean": {"yes": 8, "no": 0}, "sd": 1}, "Other": {"mean": 0, "sd": 1}}
    sensors = {f"c{n}": {"parents": ["Signal"], "mean": 0, "slopes": {"Signal": 1}, "sd": 0.01} for n in range(count)}
    model = {"variables": FAULT | signal | sensors, "watch": ["Fault"]}
    return assessed(model, {"readings": dict.fromkeys([*sensors, "Other"], 8)})


@pytest.mark.parametrize("count", [2, 5, 30])
def test_copies_of_one_signal_share_its_weight_equally(count):
    evidence = evidence_of(copies(count))
    assert evidence["exact"] == (count < 10)
    expected = {f"c{n}": 32 / log(2) / count for n in range(count)} | {"Other": 0}
    assert field(evidence, "bits") == pytest.approx(expected, rel=1e-3, abs=1e-6)


def test_a_copy_is_expected_to_match_the_others_but_not_if_the_answer_is_wrong():
    reading = evidence_of(copies(2))["weights"]["c0"]["reading"]
    assert (reading["value"], reading["expected"]["mean"]) == pytest.approx((8, 8))
    assert reading["if_not"] == pytest.approx({"mean": 0, "sd": 1}, abs=1e-3)


def test_a_sensor_that_shows_a_change_is_compared_with_its_last_reading():
    model = """
step: 1m
watch: [Leak]
variables:
  Leak: {states: [yes, no], lasts: {yes: 2h, no: 30d}}
  Before: {previous: Level, mean: 50, sd: 20}
  Level: {parents: [Leak, Before], mean: {yes: -1, no: 0}, slopes: {Before: 1}, sd: 0.3}
"""
    levels = ({"time": 1.8e9 + 60 * n, "readings": {"Level": 60 - n}} for n in range(6))
    text = briefing(explain(assessed(model, *levels), "case"))
    assert "the 6 reports of Level, the latest 55; expected 55.01 ± 0.31, or 56 ± 0.3 if not yes" in text


def test_sensors_beyond_the_allowance_are_weighed_together(monkeypatch):
    monkeypatch.setattr(odds, "_SHARE", 0.01)
    *singles, others = evidence_of(assessor := copies(30))["weights"].values()
    assert singles and others["text"] == f"the other {31 - len(singles)} sensors together"
    assert "were only weighed together" in briefing(explain(assessor, "case"))


@pytest.mark.parametrize("count", [2, 12])
def test_sure_reports_share_the_certainty(count):
    alarm = {"Alarm": {**YES_NO, "parents": ["Fault"], "table": {"yes": [0.8, 0.2], "no": [0.1, 0.9]}}}
    sure = [{"source": f"s{n}", "variable": "Fault", "state": "yes"} for n in range(count)]
    assessor = assessed({"variables": FAULT | alarm, "watch": ["Fault"]}, *sure, {"variable": "Alarm", "state": "yes"})
    evidence = evidence_of(assessor)
    assert evidence["bits"] is None and evidence["weights"]["Alarm"]["alone"] == pytest.approx(3)
    assert field(evidence, "certainty") == pytest.approx({f"s{n}": 1 / count for n in range(count)} | {"Alarm": 0})
    assert f"certain. The credit for that goes to:\n    {1 / count:.0%} s" in briefing(explain(assessor, "case"))


def test_odds_too_long_for_a_probability_are_not_certainty():
    heat = {"Heat": {"parents": ["Fault"], "mean": {"yes": 100, "no": 0}, "sd": 1}}
    assessor = assessed({"variables": FAULT | heat, "watch": ["Fault"]}, {"readings": {"Heat": 100}})
    evidence = evidence_of(assessor)
    assert (evidence["start"], evidence["weights"]["Heat"]["bits"]) == pytest.approx((-log2(99), 5000 / log(2)))
    text = briefing(explain(assessor, "case"))
    assert "over a billion to 1 on" in text and "Heat=100; expected 1 ± 10, or 0 ± 1 if not yes" in text


def test_a_default_is_part_of_the_start_and_an_ignored_sensor_has_no_weight():
    model = {"variables": FAULT, "defaults": {"Fault": "no"}}
    said = {"variable": "Fault", "state": "no", "confidence": 0.9}
    pin = {"source": "b", "variable": "Fault", "level": "ignored"}
    assessor = assessed(model, said | {"source": "a"}, said | {"source": "b"}, pin)
    evidence = evidence_of(assessor)
    assert evidence["start"] is None and field(evidence, "certainty") == {"a": 0}
    assert "certain even with nothing observed" in briefing(explain(assessor, "case"))
