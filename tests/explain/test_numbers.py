"""The other parts of an explanation, in models with numbers."""

import json
from math import log2

import numpy as np
import pytest
from click.testing import CliRunner

from stream.cli import main
from stream.explain import Unexplainable, briefing, explain, forecast, what_if
from tests.explain.engines import NUMBERS, STEPS, TAILS, Engine
from tests.explain.test_explain import EXPLANATION, WHAT_IF, assessed

KILN = """
variables:
  Burner: {states: [ok, fouled], table: [0.95, 0.05]}
  Fuel: {mean: 40, sd: 5}
  Heat: {parents: [Burner, Fuel], mean: {ok: 100, fouled: 60}, slopes: {Fuel: 20}, sd: 10}
"""
WATCHED = KILN + "watch: [Burner, Heat]"
EVERYTHING = {*NUMBERS, "Knock", "silence", "older"}


def explained(assessor, *arguments, pir="case"):
    explanation = explain(assessor, pir, *arguments)
    assert EXPLANATION.validate_python(explanation, strict=True) == explanation
    assert "(the parents of" not in json.dumps(explanation) + briefing(explanation)
    return explanation


def test_a_watched_or_named_number_has_its_estimate():
    assessor = assessed(WATCHED, {"readings": {"Fuel": 42}})
    explanation = explained(assessor)
    assert explanation["estimates"] == {"Heat": pytest.approx({"mean": 938, "sd": (100 + 1600 * 0.95 * 0.05) ** 0.5})}
    assert "Estimates\n  Heat: 938 ± 13\n" in briefing(explanation)
    named = explained(assessor, ["fuel"])
    assert (named["answers"], named["estimates"]) == ([], {"Fuel": {"mean": 42, "sd": 0}})
    with pytest.raises(Unexplainable, match="Did you mean 'Heat'"):
        explain(assessor, "case", ["Haet"])


def test_a_reading_has_its_effect_and_bears_on_the_most_probable_state():
    explanation = explained(assessed(WATCHED, {"readings": {"Fuel": 42, "Heat": 905}}))
    fouled = 1 / (1 + 19 * np.exp((0.5**2 - 3.5**2) / 2))
    assert explanation["most_probable"] == {"states": {"Burner": "fouled"}, "probability": pytest.approx(fouled)}
    effects = {each["text"]: each["probabilities"]["fouled"] for each in explanation["answers"][0]["effects"]}
    assert effects["report of Heat=905"] == pytest.approx(0.05)


def test_a_surprising_reading_comes_with_what_was_expected_and_what_to_retract():
    explanation = explained(assessed(WATCHED, {"readings": {"Fuel": 42}}, {"readings": {"Heat": 1040}}))
    heat = next(each for each in explanation["surprises"] if each["variable"] == "Heat")
    assert (heat["distance"], heat["limit"]) == (pytest.approx((100 - 2 * np.log(0.95)) ** 0.5), 4)
    assert [each["text"] for each in heat["retract"]] == ["report of Fuel=42"]
    assert "report of Heat=1040 [r2], where the others predict 938 ± 13." in briefing(explanation)


def test_an_unreported_number_is_ranked_by_its_mutual_information():
    (question,) = explained(assessed(WATCHED, {"readings": {"Fuel": 42}}))["questions"]
    heat = np.linspace(800, 1040, 2401)
    joint = np.array([[0.95], [0.05]]) * np.exp(-((heat - np.array([[940], [900]])) ** 2) / 200)
    joint /= joint.sum()
    bits = (joint * np.log2(joint / joint.sum(axis=0) / joint.sum(axis=1, keepdims=True))).sum()
    assert (question["variable"], question["bits"]) == ("Heat", pytest.approx(bits, rel=1e-5))
    assert question["outcomes"]["about 900"]["fouled"] == pytest.approx(1 / (1 + 19 * np.exp(-8)))
    assert bits < -0.95 * log2(0.95) - 0.05 * log2(0.05)


def test_a_what_if_takes_readings_and_compares_estimates():
    result = what_if(assessed(WATCHED, {"readings": {"Fuel": 42}}), "case", [{"variable": "Fuel", "value": 30}])
    assert WHAT_IF.validate_python(result, strict=True) == result
    assert "Heat: 698 ± 13\n    instead of 938 ± 13" in briefing(result)


def test_labels_and_nogoods_leave_numbers_out():
    model = KILN + "  Smoke: {states: [yes, no]}\nrules: [{if: {Smoke: yes}, then: {Burner: fouled}, validity: 0.3}]"
    said = [{"variable": "Smoke", "state": "yes"}, {"variable": "Burner", "state": "ok"}, {"readings": {"Heat": 900}}]
    (nogood,) = explained(assessed(model, *said))["nogoods"]
    assert {each["name"] for each in nogood["assumptions"] if each["kind"] == "report"} == {"Smoke", "Burner"}


@pytest.mark.parametrize("seed", range(3))
def test_with_steps_the_answers_and_forecasts_are_those_of_brute_force(seed):
    engine = Engine(seed)
    now, assessor = engine.probabilities(EVERYTHING), engine.assessor()
    explanation = explained(assessor, ["Wear", "x1", "x1 lately"], "2m", pir="model")
    assert explanation["cut_short"] == [] and explanation["answers"][0]["began"]
    knock = np.array([engine.knocks, 1 - engine.knocks])
    assert explanation["most_probable"]["probability"] == pytest.approx((knock * now).max())

    later = now @ engine.then @ engine.then
    assert [*explanation["forecast"]["answers"]["Wear"]["probabilities"].values()] == pytest.approx(later)
    means = np.array([engine.moments(state, engine.averages(STEPS))[0][1] for state in range(3)])
    variance = later @ (means - later @ means) ** 2 + TAILS / (TAILS - 2)
    expected = {"x1": pytest.approx({"mean": later @ means, "sd": variance**0.5})}
    assert forecast(assessor, "model", "2m", ["x1"])["estimates"] == expected


def test_a_surprising_reading_may_be_owed_to_the_one_before():
    model = """
step: 1m
variables:
  Before: {previous: Level, mean: 50, sd: 20}
  Level: {parents: [Before], mean: 0, slopes: {Before: 1}, sd: 0.3}
  Total: {mean: 2, sd: 1, counter: true}
  Wind: {mean: 350, sd: 20, angle: 360, fresh: true}
"""
    levels = ({"time": 1.8e9 + 60 * n, "readings": {"Level": value}} for n, value in enumerate([50, 50.1, 70, 50.2]))
    (surprise,) = explained(assessed(model, *levels), ["Level", "Before", "Total", "Wind"], "5m")["surprises"]
    assert [each["text"] for each in surprise["retract"]] == ["report of Level=70"]


def test_the_command_explains_a_number(tmp_path):
    (model := tmp_path / "kiln.yaml").write_text(KILN)
    (log := tmp_path / "log.jsonl").write_text('{"time": 1e9, "readings": {"Fuel": 42}}')
    done = CliRunner().invoke(main, ["explain", str(model), str(log), "--watch", "Heat"])
    assert done.exit_code == 0 and "Heat: 938 ± 13" in done.stdout
