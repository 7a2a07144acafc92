"""Random models with numbers, random feeds for them, and the comparison of an update with the oracle."""

import json
from functools import partial
from random import Random

import numpy as np
import pytest

from stream.assess import Assessor
from stream.model import parse_model
from tests.numbers.oracle import SUMMARIES, Reading, kind_of

STEP = 10
STATES = ["a", "b"]
SOURCES = {
    "plain": {"reliability": 0.8, "trusted": True},
    "brief": {"reliability": 0.7, "trusted": True, "ttl": 14.5},
    "doubted": {"reliability": 0.6, "trusted": False},
    "holding": {"reliability": 0.9, "trusted": True, "holds": True, "ttl": 27.5},
}


def assessor_of(model):
    return Assessor(parse_model(model if isinstance(model, str) else json.dumps(model)))


def update_in(events):
    assert not [event for event in events if event["type"] == "rejected-report"]
    return [event for event in events if event["type"] == "belief-update"][-1]


def near(expected):
    return pytest.approx(expected, rel=1e-6, abs=1e-7)


def assert_agrees(update, oracle):
    for name in oracle.discrete:
        assert update["probabilities"][name] == near(oracle.probabilities(name)), name
    for name in oracle.numbers:
        if not kind_of(oracle.variables[name]):
            assert update["estimates"].get(name, {}) == near(oracle.estimate(name) or {}), name


def assert_checked(reading, expected):
    fields = {key: reading[key] for key in ("expected", "spread", "off", "distance") if reading.get(key) is not None}
    assert fields == near(expected or {})
    assert reading["predicted"] is None
    assert reading["surprising"] == (fields.get("distance", 0) > 4)


def random_case(seed, stepped):
    """With a short `rewind`, the past is folded away, so that it cannot be pinned."""
    random = Random(seed)
    model = _model(random, stepped)
    if stepped:
        model |= {"step": STEP, "rewind": STEP * (20 if seed % 2 else 2)}
    return model, list(_feed(random, model, has_pins=seed % 2 or not stepped))


def _by_states(random, keys, draw):
    if not keys or random.random() < 0.2:
        return draw()
    return {state: _by_states(random, keys[1:], draw) for state in STATES}


def _table(random, depth):
    chance = random.uniform(0.1, 0.9)
    return {state: _table(random, depth - 1) for state in STATES} if depth else [chance, 1 - chance]


def _number(random, parents):
    keys = random.sample(["Site", "Mode"], random.randint(0, 2))
    return {
        "parents": [*parents[:1], *keys, *parents[1:]],
        "mean": _by_states(random, keys, lambda: random.uniform(-2, 2)),
        "sd": _by_states(random, keys, lambda: random.uniform(0.7, 2)),
        "slopes": {name: _by_states(random, keys, lambda: random.uniform(-1, 1)) for name in parents},
    }


def _correlations(random, size):
    matrix = np.corrcoef([[random.gauss(0, 1) for _ in range(size + 4)] for _ in range(size)])
    return [matrix[row, :row].tolist() for row in range(1, size)]


def _model(random, stepped):
    variables = {
        "Site": {"states": STATES, "table": _table(random, 0)},
        "Mode": {"states": STATES, "parents": ["Site"], "table": _table(random, 1)},
    }
    if stepped:
        variables["Mode"]["then"] = {"previous": ["Mode"], "table": _table(random, 2)}
    noise = []
    for group in (["X", "Y", "Z"], ["W"]):
        members = []
        for kind in random.sample(SUMMARIES, random.randint(0, 3) if stepped else 0):
            subject, over = random.choice(group), {} if kind == "previous" else {"over": random.randint(2, 3)}
            over |= {"steady": random.randint(1, 4)} if kind != "baseline" and random.random() < 0.3 else {}
            variables[f"{kind} {subject}"] = _number(random, []) | {kind: subject} | over
            members.append(f"{kind} {subject}")
        for name in group:
            variables[name] = _number(random, [each for each in members if random.random() < 0.6])
            if stepped:
                variables[name] |= {"fresh": True, "counter": random.random() < 0.2}
            members.append(name)
        if random.random() < 0.8:
            of, keys = random.sample(members, random.randint(1, len(members))), random.choice([[], ["Mode"]])
            options = {
                "correlations": _by_states(random, keys, partial(_correlations, random, len(of))),
                "tails": random.uniform(2.5, 8),
                "weight": random.uniform(0.2, 1.5),
                "level_weight": random.uniform(0.1, 1),
            }
            noise.append({"of": of, "parents": keys} | dict(random.sample([*options.items()], random.randint(1, 4))))
    return {"variables": variables, "noise": noise, "sources": SOURCES}


def _feed(random, model, has_pins):
    """No two readings have the same time, and none expires at the very moment of a report."""
    stepped, now, standing = "step" in model, 1003, []
    names = ["X", "X", "X", "Y", "Y", "Z", "W", "W"]
    for number in range(24):
        now += random.choice([1, 2, 3]) + 22 * (number == 15)
        name, source = random.choice(names), random.choice([*SOURCES])
        report = {"id": f"r{number}", "time": now + number / 64}
        value = random.gauss(0, 2) + (now - 1000) / 5 * model["variables"][name].get("counter", False)
        reading = {"variable": name, "source": source, "value": value}
        standing = [each for each in standing if each["time"] > now - 12]
        kind = random.choices(["new", "late", "retracts", "corrects", "pin"], [10, 3 * stepped, 2, 2, 2 * has_pins])[0]
        if kind == "pin" and standing:
            channel = {key: standing[-1][key] for key in ("variable", "source")}
            yield report | channel | {"level": random.choice(["ignored", "ignored", "discounted", "trusted", "auto"])}
        elif kind == "retracts" and standing:
            yield report | {"retracts": standing.pop(random.randrange(len(standing)))["id"]}
        else:
            report |= reading
            if kind == "corrects" and standing:
                wrong = standing.pop(random.randrange(len(standing)))
                report |= {"corrects": wrong["id"], "time": wrong["time"] if stepped else report["time"]}
            elif kind == "late":
                report["time"] -= random.randrange(3, 12)
            if not stepped:
                standing = [each for each in standing if (each["variable"], each["source"]) != (name, source)]
            standing.append(report)
            yield report


def histories(model, feed):
    """After each report, what the oracle is told."""
    readings, pins, began, now = {}, {}, feed[0]["time"], 0
    for report in feed:
        now, channel = max(now, report["time"]), (report.get("source"), report.get("variable"))
        readings.pop(report.get("retracts") or report.get("corrects"), None)
        if "level" in report:
            pins[channel] = None if report["level"] == "auto" else report["level"]
        elif "value" in report:
            if "step" not in model:
                readings = {key: each for key, each in readings.items() if (each.source, each.variable) != channel}
            readings[report["id"]] = Reading(report["variable"], report["source"], report["time"], report["value"])
            began = min(began, report["time"])
        yield [*readings.values()], dict(pins), began, now
