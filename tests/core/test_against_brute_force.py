import math
from random import Random

import pytest

from stream.assess import Assessor
from stream.model import parse_model
from tests.core import brute_force as oracle


def flat(probabilities):
    return [number for states in probabilities.values() for number in states.values()]


@pytest.mark.parametrize("seed", range(60))
def test_every_update_is_exact_at_its_levels(seed):
    random = Random(seed)
    zeros = random.choice([0, 0.3])
    model = oracle.random_model(random, random.randint(0, 2), zeros, policy=random.choice(["eager", "guarded"]))
    model["limits"] = {"distance": 0.6}
    assessor, standing, levels = Assessor(parse_model(oracle.text(model))), {}, {}
    for report in oracle.random_feed(random, model, 25, zeros):
        *_, update = assessor.post(report)
        channel = report["source"], report["variable"]
        if update["type"] == "rejected-report":
            assert update["reason"] == "impossible"
            assert oracle.probabilities(model, standing | {channel: report["likelihood"]}, levels) is None
            continue
        standing.pop(channel, None)
        before, levels = levels, oracle.levels_in(update)
        if "likelihood" in report:
            predicted = oracle.probabilities(model, standing, before) or oracle.probabilities(model, standing, levels)
            predicted, (reading,) = predicted[report["variable"]], update["readings"]
            assert reading["predicted"] == pytest.approx(predicted, abs=1e-9)
            assert reading["distance"] == pytest.approx(oracle.distance(predicted, report["likelihood"]), abs=1e-8)
            standing[channel] = report["likelihood"]
        expected = oracle.probabilities(model, standing, levels)
        assert flat(update["probabilities"]) == pytest.approx(flat(expected), abs=1e-9)


def distance_case(random):
    model = oracle.random_model(random, 4, policy="eager", limits={"distance": 0.45})
    name, variable = list(model["variables"].items())[-1]
    likelihood = dict(zip(variable["states"], oracle.random_row(random, len(variable["states"]), 0), strict=True))

    def cost(levels):
        distance = oracle.distance(oracle.probabilities(model, {}, levels)[name], likelihood)
        return distance if distance <= 0.45 else None

    return model, name, likelihood, cost


def constraint_case(random):
    model = oracle.random_model(random, 4, limits={"distance": 2})
    name, variable = list(model["variables"].items())[-1]
    model["constraints"] = [{"variable": name, "state": "s0", "at_least": 0.5}]
    likelihood = dict.fromkeys(variable["states"], 1)

    def cost(levels):
        belief = oracle.probabilities(model, {}, levels)[name]["s0"]
        return -belief if belief >= 0.5 else None

    return model, name, likelihood, cost


def impossible_case(random):
    model = oracle.random_model(random, 4, zeros=0.45, limits={"distance": 2})
    name, variable = list(model["variables"].items())[-1]
    likelihood = {state: float(state == "s0") for state in variable["states"]}
    for ladder in model["defaults"].values():
        ladder["held"] = [1] + [0] * (len(ladder["held"]) - 1)
    rows = [variable["table"]]
    for _ in variable["parents"]:
        rows = [row for branch in rows for row in branch.values()]
    for row in random.sample(rows, len(rows) * 4 // 5):
        row[:] = [0, row[0] + row[1], *row[2:]]

    def cost(levels):
        probability = oracle.probabilities(model, {}, levels)[name]["s0"]
        return -math.log(probability) if probability else None

    return model, name, likelihood, cost


@pytest.mark.parametrize("case", [distance_case, constraint_case, impossible_case])
def test_a_revision_is_the_least_that_passes(case):
    sizes = []
    for seed in range(70):
        model, name, likelihood, cost = case(Random(seed))
        least = {} if cost({}) is not None else oracle.least_revision(model, cost)
        if least != "tied":
            report = {"time": 1, "source": "a", "variable": name, "likelihood": likelihood}
            levels = oracle.levels_in(Assessor(parse_model(oracle.text(model))).post(report)[-1])
            assert {key: level for key, level in levels.items() if key[0] is None} == (least or {}), seed
            sizes.append(len(least or {}))
    assert {1, 2} <= set(sizes)


def test_after_an_impossibility_comes_the_probability_of_the_reports_at_the_new_levels():
    """A default on a variable with parents is evidence, so its level changes the weight of the defaults alone."""
    for seed in range(20):
        random = Random(seed)
        model = oracle.random_model(random, 1, limits={"distance": 2, "conflict": 1})
        name, variable = list(model["variables"].items())[-1]
        plain, (first, *others) = model | {"defaults": {}}, variable["states"]
        model["defaults"] = {name: first}
        likelihood = {first: 0} | dict.fromkeys(others, 1)
        report = {"time": 1, "source": "a", "variable": name, "likelihood": likelihood}
        revision, _ = Assessor(parse_model(oracle.text(model))).post(report)
        expected = sum(weight for _, weight in oracle.weigh(plain, {("a", name): likelihood}, {}))
        assert (revision["before"], revision["after"]) == (0, pytest.approx(expected, abs=1e-8)), seed
        assert revision["trigger"] == "impossible"


def test_a_thousand_sources_on_one_variable_do_not_underflow():
    assessor = Assessor(parse_model("variables: {X: {states: [yes, no], table: [0.3, 0.7]}}"))
    for n in range(1001):
        report = {"source": f"s{n}", "variable": "X", "state": "yes" if n <= 500 else "no", "confidence": 0.99}
        (update,) = assessor.post(report | {"time": n})
    assert update["probabilities"]["X"]["yes"] == pytest.approx(0.3 * 0.99 / (0.3 * 0.99 + 0.7 * 0.01), abs=1e-9)


def test_a_thousand_sensors_below_one_variable_do_not_underflow():
    sensor = {"states": ["yes", "no"], "parents": ["X"], "table": {"yes": [0.99, 0.01], "no": [0.01, 0.99]}}
    variables = {"X": {"states": ["yes", "no"], "table": [0.3, 0.7]}} | {f"S{n}": sensor for n in range(1001)}
    assessor = Assessor(parse_model(oracle.text({"variables": variables, "watch": ["X"]})))
    for n in range(1001):
        (update,) = assessor.post({"time": n, "variable": f"S{n}", "state": "yes" if n <= 500 else "no"})
    assert update["probabilities"]["X"]["yes"] == pytest.approx(0.3 * 0.99 / (0.3 * 0.99 + 0.7 * 0.01), abs=1e-9)
