"""Numbers that are checked against what the other sensors imply."""

import json
from itertools import pairwise

import numpy as np
import pytest

from stream.assess import Assessor
from stream.model import load_model
from tests.health.feed import START, revisions

ROWS, BREAKS, MENDED = 260, 80, 170
DURING = (np.arange(ROWS) >= BREAKS) & (np.arange(ROWS) < MENDED)


@pytest.fixture
def probes(tmp_path):
    """A model of probes on one bearing. Each has an sd of 1, of which 0.3 is its own noise, and reads 6 more if hot."""

    def model(health=None, names="ABCD", rises=None, **keys):
        variables = {"Hot": {"states": ["no", "yes"], "table": [0.99, 0.01], "lasts": {"no": "1h", "yes": "10m"}}}
        for name in names:
            variables[name] = {"parents": ["Hot"], "mean": {"no": 50, "yes": 50 + (rises or {}).get(name, 6)}, "sd": 1}
        content = {
            "step": "1s",
            "variables": variables,
            "noise": [{"of": [*names], "correlations": [[0.91] * row for row in range(1, len(names))]}],
            "sources": {"*": {"ttl": "5s", "health": health or {"deviation": 2.5}}},
            "watch": ["Hot"],
        }
        (path := tmp_path / "bearing.json").write_text(json.dumps(content | keys))
        return load_model(path)

    return model


def healthy(names="ABCD", seed=0):
    random = np.random.default_rng(seed)
    shared = 50 + 0.95 * np.sin(np.arange(ROWS) / 20)
    return {name: shared + random.normal(0, 0.3, ROWS) for name in names}


def broken(kind, name="B", names="ABCD", seed=0):
    series = healthy(names, seed)
    errors = {
        "high": 2.5,
        "low": -2.5,
        "drift": (np.arange(ROWS) - BREAKS) / 25,
        "noise": np.random.default_rng(seed + 100).normal(0, 2.5, ROWS),
    }
    return series | {name: series[name] + DURING * errors[kind]}


def faults(found):
    return [(source, fault) for _, source, fault, _ in found]


def events(model, series, restart=False):
    """Those of each row."""
    assessor, rows = Assessor(model), []
    for row in range(ROWS):
        readings = {name: float(values[row]) for name, values in series.items()}
        rows.append(assessor.post({"id": str(row), "time": START + row, "readings": readings}))
        if restart:
            saved, assessor = assessor.save(model.name), Assessor(model)
            assessor.restore(model.name, saved)
    return rows


def belief(row):
    return next(each for each in row if each["type"] == "belief-update")["probabilities"]["Hot"]["yes"]


@pytest.mark.parametrize("seed", range(3))
def test_healthy_sensors_are_left_alone(probes, seed):
    assert revisions(probes(), healthy(seed=seed)) == []


@pytest.mark.parametrize("bundled", [True, False])
@pytest.mark.parametrize(
    ("kind", "fault", "words", "within"),
    [
        ("high", "drifting", "keeps reading above", 8),
        ("low", "drifting", "keeps reading below", 8),
        ("drift", "drifting", "keeps reading above", 45),
        ("noise", "noisy", "on both sides", 20),
    ],
)
def test_a_fault_is_caught_named_and_recovered_from(probes, kind, fault, words, within, bundled):
    found = revisions(probes(), broken(kind), bundled)
    assert faults(found) == [("B", fault), ("B", None)]
    assert BREAKS < found[0][0] <= BREAKS + within
    assert words in found[0][3]
    assert MENDED <= found[1][0] <= MENDED + 20


@pytest.mark.parametrize("bundled", [True, False])
@pytest.mark.parametrize("name", "ABC")
def test_only_the_broken_one_is_blamed_however_far_it_pulls_the_others(probes, name, bundled):
    series = healthy("ABC")
    series[name] -= 30 * DURING
    assert faults(revisions(probes(names="ABC"), series, bundled)) == [(name, "drifting"), (name, None)]


def test_two_spikes_are_no_fault(probes):
    series = healthy()
    series["B"][[100, 101]] -= 40
    assert revisions(probes(), series) == []


@pytest.mark.parametrize(("rewind", "is_taken_back"), [("32s", True), ("1s", False)])
def test_the_readings_before_a_fault_was_found_are_taken_back_within_rewind(probes, rewind, is_taken_back):
    """Only B feels the heat, so once it is ignored nothing else could correct what it has said."""
    model = probes(rises={"A": 0, "B": 2.5, "C": 0, "D": 0}, rewind=rewind)
    series = healthy()
    series["B"] += 8 * DURING
    caught = revisions(model, series)[0][0]
    rows = events(model, series)
    assert belief(rows[caught - 1]) > 0.99
    assert (belief(rows[caught]) < 0.01) == is_taken_back


@pytest.mark.parametrize("change", [6, 2, -3], ids=["into a known state", "a little", "to where it has never been"])
def test_a_change_of_the_whole_process_is_not_blamed_on_sensors(probes, change):
    series = {name: values + change * DURING for name, values in healthy().items()}
    assert revisions(probes({"deviation": 2.5, "jump": 1.5}), series) == []


def test_two_sensors_cannot_blame_each_other(probes):
    assert revisions(probes(names="AB"), broken("low", names="AB")) == []


def test_a_majority_is_always_left(probes):
    series = broken("low", "A", "ABC")
    series["B"] += 3 * (np.arange(ROWS) >= BREAKS + 30) * DURING
    assert {source for _, source, _, _ in revisions(probes(names="ABC"), series)} == {"A"}


@pytest.mark.parametrize(
    ("band", "blamed"),
    [([None, None], ["high", "low"]), ([None, 50.5], ["low"]), ([49.5, None], ["high"]), ([49.5, 50.5], [])],
)
def test_a_reading_outside_judged_within_does_not_count(probes, band, blamed):
    model = probes(sources={"B": {"health": {"deviation": 2.5, "judged_within": band}}})
    assert [kind for kind in ("high", "low") if revisions(model, broken(kind))] == blamed


def stuck():
    series = healthy()
    series["B"][DURING] = 50.0
    return series


@pytest.mark.parametrize(
    ("health", "series", "fault"),
    [
        (True, stuck(), "stuck"),
        (True, broken("low"), "outvoted"),
        ({"stuck_after": 10}, stuck(), "stuck"),
        ({"stuck_after": 10, "rests": [[49, 51]]}, stuck(), None),
        ({"frozen_after": 5, "jitter": 1}, healthy() | {"B": np.where(DURING, 47, healthy()["B"])}, "stuck"),
        ({"jitter": 1}, broken("noise"), "noisy"),
        ({"jump": 1.7, "window": 2}, broken("low"), "drifting"),
        ({"range": [48.3, 53], "window": 4}, broken("low"), "drifting"),
        ({"outvoted_after": 10}, broken("low"), "outvoted"),
    ],
)
def test_the_other_checks_work_on_a_number(probes, health, series, fault):
    assert faults(revisions(probes(health), series)) == ([("B", fault), ("B", None)] if fault else [])


def test_a_number_settles_after_a_jump(probes):
    series = healthy()
    series["B"][BREAKS:] -= 4
    found = revisions(probes({"jump": 2.5, "settles_after": 50}), series)
    assert faults(found) == [("B", "drifting"), ("B", None)]
    assert [later[0] - earlier[0] for earlier, later in pairwise(found)] == [pytest.approx(50, abs=6)]


def test_a_number_that_sends_no_measurement_is_invalid(probes):
    series = healthy()
    series["B"] = np.array([*series["B"][:BREAKS], *["unavailable"] * 5, *series["B"][BREAKS + 5 :]], object)
    assert [each[:3] for each in revisions(probes(), series)] == [(BREAKS + 2, "B", "invalid"), (BREAKS + 5, "B", None)]


@pytest.mark.parametrize("kind", ["low", "drift", "noise"])
def test_a_restored_pir_gives_the_same_events(probes, kind):
    model, series = probes(), broken(kind)
    assert events(model, series, restart=True) == events(model, series)
