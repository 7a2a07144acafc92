"""What holds of every model with steps, on random ones with sure reports, defaults, health, pins and alerts."""

import json
from random import Random

import pytest

from stream.assess import Assessor
from stream.model import parse_model
from tests.core.brute_force import random_row
from tests.steps import unrolled

each_seed = pytest.mark.parametrize("seed", range(15))


def random_case(seed):
    random = Random(seed)
    model, changing = unrolled.random_model(random)
    variables = model["variables"]
    fixed = [name for name in variables if name not in changing]
    model["defaults"] = {
        name: random.choice(["s0", random_row(random, len(variables[name]["states"]), 0)])
        for name in fixed
        if not variables[name]["parents"]
    }
    model["limits"], model["policy"] = {"distance": 0.7}, random.choice(["guarded", "eager"])
    model["sources"] = model["sources"] | {"plain": {"health": {"outvoted_after": 2}}, "sure": {"reliability": 1}}
    model["alerts"] = [
        {"name": "high", "variable": changing[0], "state": "s0", "above": 0.6, "clear_below": 0.4},
        {"name": "slow", "variable": changing[-1], "state": "s1", "above": 0.5, "for": 15},
        {"name": "broken", "health": "*"},
    ]
    if seed % 2:
        model["constraints"] = [{"variable": changing[-1], "state": "s0", "at_least": 0.1}]
        model["publish"], model["close_after"] = {"change": 0.05}, 100
    feed = list(unrolled.random_feed(random, model, changing, 60))
    for report in feed:
        kind = random.random()
        if "likelihood" in report and kind < 0.6:
            del report["likelihood"]
            report["state"] = random.choice(["s0", "s1"])
            report["source"] = random.choice([report["source"]] * 9 + ["sure"])
        elif "likelihood" in report and "corrects" not in report and kind < 0.8:
            del report["likelihood"]
            report |= random.choice([{"retract": True}, {"level": random.choice(["ignored", "trusted", "auto"])}])
    return model, feed


def assessor_of(model, **settings):
    return Assessor(parse_model(json.dumps(model)), **settings)


def events_of(assessor, feed):
    return [event for report in feed for event in assessor.post(report, report["id"])]


@each_seed
def test_saving_and_restoring_changes_nothing(seed):
    model, feed = random_case(seed)
    assessor, events = assessor_of(model), []
    for report in feed:
        events += assessor.post(report, report["id"])
        for pir in assessor.take_changed():
            stored, status = assessor.save(pir), assessor.status(pir)
            assert assessor.restore(pir, stored) == []
            assert (assessor.save(pir), assessor.status(pir)) == (stored, status)
    assert events == events_of(assessor_of(model), feed)


@each_seed
def test_neither_a_rejection_nor_a_repeat_leaves_a_trace(seed):
    model, feed = random_case(seed)
    assessor, accepted, events = assessor_of(model), [], []
    for report in feed:
        step = assessor.post(report, report["id"])
        if not step or step[0]["type"] != "rejected-report":
            accepted.append(report)
            events += step
            assert [event.get("reason") for event in assessor.post(report)] in (["duplicate"], ["stale"]), report
    assert events == events_of(assessor_of(model), accepted)


@each_seed
def test_any_pir_can_be_carried_over_to_another_model(seed):
    model, feed = random_case(seed)
    assessor = assessor_of(model)
    events_of(assessor, feed[:30])
    other, more = random_case(seed + 1000)
    heir = assessor_of(other | {"step": 7})
    heir.restore("model", assessor.save("model"))
    events_of(heir, more)
    for numbers in heir.status("model")["probabilities"].values():
        assert sum(numbers.values()) == pytest.approx(1)
