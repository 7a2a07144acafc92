"""Numeric inference agrees with an independent oracle."""

import pytest

from tests.numbers.cases import assert_agrees, assert_checked, assessor_of, histories, random_case, update_in
from tests.numbers.oracle import Oracle

each_case = pytest.mark.parametrize(
    ("seed", "stepped"), [*((seed, False) for seed in range(8)), *((seed, True) for seed in range(20))]
)


@each_case
def test_beliefs_estimates_and_checks(seed, stepped):
    model, feed = random_case(seed, stepped)
    assessor = assessor_of(model)
    for report, history in zip(feed, histories(model, feed), strict=True):
        update, oracle = update_in(assessor.post(report)), Oracle(model, *history)
        assert_agrees(update, oracle)
        if "value" in report:
            name, source = report["variable"], report["source"]
            reading = next(each for each in update["readings"] if (each["variable"], each["source"]) == (name, source))
            assert_checked(reading, oracle.check(name, oracle.step_of(report["time"]), report["value"]))


def eventful_case(seed, stepped):
    """With what the oracle leaves out: revision, health, alerts and `publish`."""
    model, feed = random_case(seed, stepped)
    model["sources"] = model["sources"] | {"plain": {"health": True}}
    model |= {
        "defaults": {"Site": [0.99, 0.01]},
        "limits": {"deviation": 1.5},
        "policy": ["guarded", "eager"][seed % 2],
    }
    model["alerts"] = [{"name": "high", "variable": "Mode", "state": "a", "above": 0.6}, {"name": "ill", "health": "*"}]
    return model | ({"publish": {"change": 0.05}} if seed % 3 else {}), feed


@each_case
def test_saving_and_restoring_changes_nothing(seed, stepped):
    model, feed = eventful_case(seed, stepped)
    restored, unbroken = assessor_of(model), assessor_of(model)
    for report in feed:
        assert restored.post(report) == unbroken.post(report)
        stored = restored.save("model")
        assert restored.restore("model", stored) == []
        assert (restored.save("model"), restored.status("model")) == (stored, unbroken.status("model"))


@each_case
def test_a_pir_can_be_carried_over_to_any_other_model(seed, stepped):
    model, feed = eventful_case(seed, stepped)
    other, more = eventful_case(seed + 1000, seed % 3 > 0)
    assessor, heir = assessor_of(model), assessor_of(other)
    for report in feed:
        assessor.post(report)
    heir.restore("model", assessor.save("model"))
    for report in more:
        heir.post(report | {"time": report["time"] + 70})
    assert sum(heir.status("model")["probabilities"]["Mode"].values()) == pytest.approx(1)
