"""Explanations of models with steps, against pyAgrum on the unrolled network."""

import json
from copy import copy
from functools import cache
from itertools import product
from math import prod
from random import Random

import numpy as np
import pytest
from click.testing import CliRunner
from pydantic import TypeAdapter

from stream.assess import Assessor
from stream.cli import main
from stream.explain import Explanation, Unexplainable, WhatIf, briefing, explain, forecast, what_if
from stream.messages.times import SECOND, parse_time
from stream.model import parse_model
from tests.http.service import on_file
from tests.steps import unrolled
from tests.steps.unrolled import REWIND, STEP

HOST = """
step: 10m
rewind: 1h
watch: [Compromised]
variables:
  Exposed: {states: [yes, no], table: [0.2, 0.8]}
  Compromised:
    states: [yes, no]
    parents: [Exposed]
    table: {yes: [0.05, 0.95], no: [0.001, 0.999]}
    then:
      previous: [Compromised]
      table:
        yes: {"*": [0.98, 0.02]}
        no: {yes: [0.002, 0.998], no: [0.0001, 0.9999]}
  IDS: {states: [alert, quiet], parents: [Compromised], table: {yes: [0.3, 0.7], no: [0.01, 0.99]}, otherwise: quiet}
"""


def at(clock):
    return f"2027-01-02T{clock}:00Z"


def ids(clock, state="alert"):
    return {"id": clock, "time": at(clock), "variable": "IDS", "state": state}


ATTACK = [ids("06:00", "quiet"), *map(ids, ("08:21", "08:32", "08:43", "08:54", "09:05"))]


def assessed(reports=ATTACK, model=HOST):
    assessor = Assessor(parse_model(model))
    for report in reports:
        assert assessor.post(report)[-1]["type"] != "rejected-report"
    return assessor


@cache
def random_case(seed):
    random = Random(seed)
    model, changing = unrolled.random_model(random)
    assessor, truth = Assessor(parse_model(json.dumps(model))), unrolled.Truth(model, changing)
    for report in unrolled.random_feed(random, model, changing, random.choice([4, 10, 20])):
        assessor.post(report)
        truth.take(report)
    saved = assessor.save("model")
    explanation = explain(assessor, "model", ahead=f"{3 * STEP}s")
    assert assessor.save("model") == saved
    assert TypeAdapter(Explanation).validate_python(explanation) == explanation
    assert briefing(explanation)
    return truth, explanation


def changed(truth, **fields):
    other = copy(truth)
    vars(other).update(fields)
    return other


def with_variable(truth, entry):
    """The probabilities of a further variable, which only keeps count of others."""
    model = truth.model | {"variables": truth.model["variables"] | {"Extra": entry}}
    return changed(truth, model=model, changing=[*truth.changing, "Extra"]).probabilities()["Extra"]


def step_of(time):
    return parse_time(time) // SECOND // STEP


def assert_close(numbers, expected):
    assert [*numbers["probabilities"].values()] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_the_onset_is_distributed_as_a_counter_of_the_runs_length_says(seed):
    truth, explanation = random_case(seed)
    ages = range(REWIND + 3)

    def counted(answer, age):
        return {
            state: np.eye(len(ages))[min(age + 1, ages[-1]) if state == answer["state"] else 0].tolist()
            for state in answer["probabilities"]
        }

    for answer in explanation["answers"]:
        assert ("began" in answer) == (answer["variable"] in truth.changing)
        if began := answer.get("began"):
            then = {"previous": ["Extra"], "table": {str(age): counted(answer, age) for age in ages}}
            entry = {"states": [*map(str, ages)], "parents": [answer["variable"]], "table": counted(answer, 0)}
            _, *lengths = with_variable(truth, entry | {"then": then})
            expected, present = np.array(lengths) / sum(lengths), truth.now // STEP
            reach = present - step_of(began["horizon"]) + 1
            found = {step_of(each["time"]): each["probability"] for each in began["steps"]}
            assert [found.get(present - age, 0) for age in range(reach)] == pytest.approx(expected[:reach], abs=1e-6)
            assert (began["before_horizon"] or 0) == pytest.approx(expected[reach:].sum(), abs=1e-6)
            assert reach >= min(REWIND, present - truth.first // STEP + 1)


@pytest.mark.parametrize("seed", range(12))
def test_an_effect_is_the_answer_without_it(seed):
    truth, explanation = random_case(seed)
    oldest = truth.now // STEP - REWIND
    answer = explanation["answers"][-1]
    for effect in answer["effects"]:
        name, kind = effect["variable"], effect["kind"]
        if kind == "older":
            other = copy(truth)
            other._likelihood = lambda name, step, present: (
                truth._likelihood(name, step, present) ** (step >= oldest or name not in truth.changing)
            )
        elif kind == "silence":
            entry = {key: value for key, value in truth.model["variables"][name].items() if key != "otherwise"}
            other = _from_step(
                oldest, truth, changed(truth, model={"variables": truth.model["variables"] | {name: entry}})
            )
        elif name in truth.changing and step_of(effect["time"]) < oldest:
            continue  # held from before rewind, where nothing can be retracted
        else:
            gone = [
                each
                for each in truth.reports
                if each["id"] == effect["report"]
                or (
                    kind == "channel"
                    and (each["source"], each["variable"]) == (effect["source"], name)
                    and "likelihood" in each
                    and (each["time"] // STEP >= oldest or unrolled.SOURCES[each["source"]].get("holds"))
                )
            ]
            other = _from_step(
                oldest, truth, changed(truth, reports=[each for each in truth.reports if each not in gone])
            )
        assert_close(effect, other.probabilities()[answer["variable"]])

    listed = {effect["report"] for effect in answer["effects"]}
    for report in truth.reports:
        if report["id"] not in listed and "likelihood" in report and report["time"] // STEP >= oldest:
            other = changed(truth, reports=[each for each in truth.reports if each is not report])
            assert_close(answer, other.probabilities()[answer["variable"]])


@pytest.mark.parametrize("seed", range(12))
def test_a_channels_weight_is_of_its_reports_and_leaves_no_silence_in_their_place(seed):
    truth, explanation = random_case(seed)
    oldest, answer = truth.now // STEP - REWIND, explanation["answers"][-1]
    evidence, state = answer["evidence"], [*answer["probabilities"]].index(answer["state"])
    if evidence["bits"] is None:
        return
    assert evidence["start"] + sum(each["bits"] for each in evidence["weights"]) == pytest.approx(evidence["bits"])
    channels = [each for each in evidence["weights"] if each["kind"] == "channel"]
    for weight in channels:
        if [each["variable"] for each in channels].count(name := weight["variable"]) == 1:
            entry = {key: value for key, value in truth.model["variables"][name].items() if key != "otherwise"}
            reported, other = changed(truth, model={"variables": truth.model["variables"] | {name: entry}}), copy(truth)

            def likelihood(variable, step, present, name=name, reported=reported):
                is_gone = variable == name and (step >= oldest or name not in truth.changing)
                is_gone = is_gone and np.ptp(reported._likelihood(variable, step, present)) > 0
                return truth._likelihood(variable, step, present) ** (not is_gone)

            other._likelihood = likelihood
            without = other.probabilities()[answer["variable"]][state]
            assert 1 / (1 + 2 ** (weight["last"] - evidence["bits"])) == pytest.approx(without, abs=1e-6)


def _from_step(first, truth, other):
    """The original's evidence on changing variables before a step, and the other's elsewhere."""
    mixed = copy(truth)
    mixed._likelihood = lambda name, step, present: (
        truth if step < first and name in truth.changing else other
    )._likelihood(name, step, present)
    return mixed


@pytest.mark.parametrize("seed", range(12))
def test_a_forecast_is_the_network_unrolled_further_with_no_more_evidence(seed):
    truth, explanation = random_case(seed)
    present, later = truth.now // STEP, changed(truth, now=truth.now + 3 * STEP)
    later._likelihood = lambda name, step, _: truth._likelihood(name, step, present) ** (step <= present)
    for name, expected in later.probabilities().items():
        assert_close(explanation["forecast"]["answers"][name], expected)


@pytest.mark.parametrize("seed", range(20))
def test_the_most_probable_state_is_of_the_present_step_alone(seed):
    truth, explanation = random_case(seed)
    states = {name: entry["states"] for name, entry in truth.model["variables"].items()}
    if prod(map(len, states.values())) > 36:
        return
    joints = [*product(*states.values())]

    def table(chosen):
        if chosen in joints:
            return [float(chosen == each) for each in joints]
        return {state: table((*chosen, state)) for state in [*states.values()][len(chosen)]}

    expected = with_variable(truth, {"states": [*map("".join, joints)], "parents": [*states], "table": table(())})
    best = explanation["most_probable"]
    assert best["probability"] == pytest.approx(max(expected), abs=1e-6)
    assert expected[joints.index(tuple(best["states"].values()))] == pytest.approx(max(expected), abs=1e-6)


def test_reports_that_saturate_have_an_effect_together():
    explanation = explain(assessed([*ATTACK, ids("09:16"), ids("09:27")]), "model")
    together, *rest = explanation["answers"][0]["effects"]
    assert (together["kind"], together["time"]) == ("channel", at("08:21"))
    assert together["shift"] > 0.99 > 0.03 > max(each["shift"] for each in rest)
    assert explanation["step"] == {"start": at("09:20"), "reports": ["09:27"]}
    text = briefing(explanation)
    assert f"the 7 reports of IDS=alert since {at('08:21')}: without them" in text
    assert f"Compromised=yes probably began before {at('08:20')}" in text


def test_a_nogood_cites_the_report_that_counts_and_not_the_channels_latest():
    model = HOST + "sources: {a: {reliability: 0.6}, b: {reliability: 0.6}}\nlimits: {conflict: 1}"
    said = (("09:01", "alert", "a"), ("09:02", "quiet", "a"), ("09:03", "quiet", "b"))
    explanation = explain(assessed([ids(clock, state) | {"source": who} for clock, state, who in said], model), "model")
    assert explanation["nogoods"]
    for nogood in explanation["nogoods"]:
        assert sorted(name for each in nogood["assumptions"] for name in each["reports"]) == ["09:01", "09:03"]


def test_a_surprise_may_be_owed_to_a_report_of_an_earlier_step():
    cleared = {"id": "audit", "time": at("08:35"), "variable": "Compromised", "state": "no"}
    found = {"time": at("08:43"), "variable": "Compromised", "state": "yes"}
    (surprise,) = explain(assessed([*ATTACK[:3], cleared, found]), "model")["surprises"]
    assert ([each["report"] for each in surprise["retract"]], surprise["exact"]) == (["audit"], True)


def test_a_variable_reported_only_in_an_earlier_step_is_worth_asking_about():
    assessor = assessed([*ATTACK[:3], {"time": at("08:50"), "variable": "Exposed", "state": "yes"}])
    assert [each["variable"] for each in explain(assessor, "model")["questions"]] == ["IDS"]


@pytest.mark.parametrize(
    ("supposed", "real"),
    [
        (ids("08:11"), {}),
        ({"retracts": "08:32"}, {"time": at("09:05")}),
        ({"corrects": "08:32", "variable": "IDS", "state": "quiet"}, {"time": at("08:32")}),
        (ids("12:00"), {}),
    ],
)
def test_a_what_if_may_be_late_retract_or_correct(supposed, real):
    assessor = assessed()
    saved, result = assessor.save("model"), what_if(assessor, "model", [supposed], ahead="1h")
    assert assessor.save("model") == saved and not result["rejected"]
    assert TypeAdapter(WhatIf).validate_python(result) == result and "Expected at" in briefing(result)
    *_, update = assessor.post(supposed | real)
    assert result["answers"][0]["after"]["probabilities"] == update["probabilities"]["Compromised"]
    assert result["forecast"] == forecast(assessor, "model", "1h")


def test_a_million_steps_ahead_belief_has_settled():
    assessor = assessed([*ATTACK, {"time": at("09:05"), "variable": "Exposed", "state": "yes"}])
    expected = forecast(assessor, "model", "10000000m")
    assert expected["steps"] == 10**6
    assert expected["answers"]["Compromised"]["probabilities"]["yes"] == pytest.approx(0.002 / 0.022)
    now = assessor.status("model")["probabilities"]["Compromised"]
    assert forecast(assessor, "model", "1m")["answers"]["Compromised"]["probabilities"] == now


@pytest.mark.parametrize(
    ("model", "ahead", "cause"),
    [
        (HOST, "soon", "not a duration"),
        (HOST, "-1h", "not a duration"),
        (HOST, "999999w", "9999"),
        ("variables: {IDS: {states: [alert, quiet]}}", "1h", "no steps"),
    ],
)
def test_a_forecast_that_cannot_be_made_says_why(model, ahead, cause):
    with pytest.raises(Unexplainable, match=cause):
        explain(assessed(model=model), "model", ahead=ahead)


def test_a_long_journal_is_cut_short_and_says_so():
    reports = [{"time": 1.8e9 + 600 * n, "variable": "IDS", "state": "alert"} for n in range(400)]
    explanation = explain(assessed(reports, HOST.replace("rewind: 1h", "rewind: 4w")), "model")
    assert "Effects were worked out for" in explanation["cut_short"][0]
    assert explanation["answers"][0]["effects"][0]["kind"] == "channel"


def test_a_closed_pir_can_be_explained():
    assert briefing(explain(assessed([*ATTACK, {"time": at("09:30"), "close": True}]), "model"))


def test_the_command_and_the_service_look_ahead(tmp_path):
    (model := tmp_path / "model.yaml").write_text(HOST)
    (log := tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, ATTACK)))
    done = CliRunner().invoke(main, ["explain", str(model), str(log), "--ahead", "2h", "--json"])
    assert json.loads(done.stdout)["forecast"] == forecast(assessed(), "model", "2h")

    with on_file(tmp_path, model=model) as service:
        service.post([{"pir": "model", "variable": "IDS", "state": "alert"}])
        expected = service.get("/explain/model?ahead=2h")["forecast"]["answers"]["Compromised"]["probabilities"]
        beliefs = service.get("/beliefs/model?ahead=2h")["probabilities"]
        assert beliefs["Compromised"] == expected != service.get("/beliefs/model")["probabilities"]["Compromised"]
        refusal = service.ask("GET", "/beliefs/model?ahead=soon")
        assert refusal.status == 422 and "not a duration" in refusal.json["message"]
