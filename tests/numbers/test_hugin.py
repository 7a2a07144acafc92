"""Hugin's conditional Gaussian networks, against the oracle on the same figures typed as a model."""

from itertools import combinations
from math import sqrt

import pytest

from stream.assess import Assessor
from stream.model import ModelError, load_model
from tests.numbers.cases import assert_agrees, update_in
from tests.numbers.oracle import Oracle, Reading
from tests.shared import DATA, needs_data

NODES = """\
continuous node Heat { label = "normal (1, 2)"; }
node Burner { states = ("ok" "fouled"); }
continuous node Fuel {} continuous node Air {}
node Load { subtype = interval; states = ("high" "mid" "low"); state_values = (9 6 3 0); }
potential (Burner) { data = (0.7 0.3); }
potential (Load) { data = (0.2 0.3 0.5); }
potential (Fuel) { data = normal ( 4, 2.25 ); }
potential (Air | Fuel) { data = Normal(-Fuel+1e-1,+.25); }
"""
HEAT = """\
potential (Heat | Burner Fuel Load Air) {
    data = (( normal ( 1 + 2 * Fuel + -0.5 * Air, 1 )  % ok, high
              normal ( 2 - 1.5e+0*Air, 4 )
              normal ( 3,   % a comment; (in the middle
                       9 ) )
            ( normal ( -4 + 1 * Air + 3 * Fuel, 16 )
              normal ( 0.5 * Fuel, 25 )
              normal ( 6 + 0 * Fuel, 36 ) ));
}
"""


def by_burner_and_load(*amounts):
    return {
        burner: dict(zip(["high", "mid", "low"], row, strict=True))
        for burner, row in (("ok", amounts[:3]), ("fouled", amounts[3:]))
    }


KILN = {
    "Burner": {"states": ["ok", "fouled"], "table": [0.7, 0.3]},
    "Load": {"states": ["high", "mid", "low"], "table": [0.2, 0.3, 0.5]},
    "Fuel": {"mean": 4, "sd": 1.5},
    "Air": {"parents": ["Fuel"], "mean": 0.1, "slopes": {"Fuel": -1}, "sd": 0.5},
    "Heat": {
        "parents": ["Burner", "Load", "Fuel", "Air"],
        "mean": by_burner_and_load(1, 2, 3, -4, 0, 6),
        "sd": by_burner_and_load(1, 2, 3, 4, 5, 6),
        "slopes": {"Fuel": by_burner_and_load(2, 0, 0, 3, 0.5, 0), "Air": by_burner_and_load(-0.5, -1.5, 0, 1, 0, 0)},
    },
}


def assert_answers_as(path, variables, values):
    for names in (names for size in range(1, len(values) + 1) for names in combinations(values, size)):
        events = Assessor(load_model(path)).post({"time": 0, "readings": {name: values[name] for name in names}})
        readings = [Reading(name, name, 0, values[name]) for name in names]
        assert_agrees(update_in(events), Oracle({"variables": variables}, readings))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "kiln.net"


def test_a_file_answers_as_its_figures_do(path):
    path.write_text(NODES + HEAT)
    assert_answers_as(path, KILN, {"Fuel": 5, "Air": -4.2, "Heat": 8})


def test_a_model_file_can_add_to_it(path):
    path.write_text(NODES + HEAT)
    path.with_suffix(".yaml").write_text(
        "network: kiln.net\nstep: 1m\nnoise: [{of: [Heat], tails: 5}]\n"
        "variables: {Fuel: {fresh: true, limits: [0, 9]}, Before: {previous: Heat, mean: 0, sd: 1}}"
    )
    model = load_model(path.with_suffix(".yaml"))
    assert (model.numbers["Heat"].changes, model.numbers["Fuel"].limits, model.clusters[0].tails) == (True, (0, 9), 5)


@pytest.mark.parametrize(
    ("parents", "data", "cause", "line"),
    [
        ("Burner", "(normal (1, 1) % ok\n % and then\n normal (2, 0))", "Heat has a variance of 0", 11),
        ("", "normal (1, -2)", "a variance of -2", 9),
        ("", "normal (1e999, 1)", "must be within", 1),
        ("", "normal (1)", "where `normal (mean, variance)` should be", 9),
        ("", "(0.5 0.5)", "where `normal (mean, variance)` should be", 9),
        ("", "normal ( , 1)", "should be a sum", 9),
        ("Fuel", "normal (1 2 * Fuel, 1)", "should be a sum", 9),
        ("Fuel", "normal (2 * Fuel * Fuel, 1)", "should be a sum", 9),
        ("Fuel", "normal (2 * Air, 1)", "names 'Air', which is no continuous parent; those are Fuel", 9),
        ("Burner", "normal (1, 1)", "2, but has 1", 9),
        ("", "(normal (1, 1) normal (1, 1))", "1, but has more", 9),
        ("Smoke", "normal (1, 1)", "'Smoke' is not in the network", 9),
        ("Fuel Fuel", "normal (1, 1)", "lists the parent 'Fuel' twice", 1),
        ("Heat", "normal (1, 1)", "cycle", 1),
    ],
)
def test_an_unusable_distribution_is_refused(path, parents, data, cause, line):
    path.write_text(NODES + f"potential (Heat | {parents}) {{ data = {data}; }}")
    with pytest.raises(ModelError) as raised:
        load_model(path)
    assert cause in raised.value.cause
    assert raised.value.place.line == line


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "Heat has no table"),
        (HEAT + HEAT, "Heat has two tables"),
        ('node X { states = ("a"); } potential (X | Fuel) { data = (1); }', "cannot have the continuous parent Fuel"),
    ],
)
def test_an_unusable_network_is_refused(path, text, cause):
    path.write_text(NODES + text)
    with pytest.raises(ModelError, match=cause):
        load_model(path)


@needs_data
def test_a_public_file_with_slopes():
    states = ["State 1", "State 2"]

    def by_state(*entries):
        return dict(zip(states, entries, strict=True))

    variables = {
        "A": {"states": states, "table": [0.1, 0.9]},
        "B": {"states": states, "parents": ["A"], "table": by_state([0.1, 0.9], [0.8, 0.2])},
        "C": {"parents": ["A"], "mean": by_state(3, 2), "sd": by_state(sqrt(0.75), sqrt(0.9))},
        "D": {
            "parents": ["B", "C"],
            "mean": by_state(2, 0.5),
            "slopes": {"C": by_state(2, 1.5)},
            "sd": by_state(1, sqrt(2)),
        },
        "E": {"parents": ["C"], "mean": 2.5, "slopes": {"C": 4.2}, "sd": sqrt(1.4)},
    }
    assert_answers_as(DATA / "formats/hugin-Example.net", variables, {"C": 2.4, "D": 5, "E": 14})


@needs_data
def test_a_public_classifier():
    assessor = Assessor(load_model(DATA / "formats/hugin-inference.net"))
    update = update_in(assessor.post({"time": 0, "readings": {"GaussianVar0": -16}}))
    assert update["probabilities"]["ClassVar"]["1.0"] == 1
    assert update["estimates"]["GaussianVar1"] == pytest.approx({"mean": -6.43389, "sd": sqrt(0.0151876)})
