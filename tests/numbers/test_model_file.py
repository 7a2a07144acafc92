"""Mistakes in a model's numbers are refused with their cause and their line."""

import json

import pytest

from stream.assess import Assessor
from stream.model import ModelError, load_model, parse_model

BASE = """\
step: 1m
variables:
  Fault: {states: [yes, no], table: [0.1, 0.9]}
  Heat: {parents: [Fault], mean: {yes: 80, no: 60}, sd: 5}
  Fuel: {mean: 40, sd: 5}
  Air: {mean: 4, sd: 1}
"""
NO_STATE = "Heat is a number, so it has no state 'high'"
NO_PARENT = "Heat is a number, and a variable with states cannot depend on one"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("rules: [{if: {Heat: high}, then: {Fault: yes}}]", NO_STATE),
        ("rules: [{if: {Fault: yes}, then: {Heat: high}}]", NO_STATE),
        ("alerts: [{name: a, variable: Heat, state: high, above: 0.5}]", NO_STATE),
        ("constraints: [{variable: Heat, state: high, at_least: 0.5}]", NO_STATE),
        ("defaults: {Heat: high}", "Put it on a parent"),
        ("target: Heat", "a label has states"),
        ("tokens: {Heat: 0.5}", "Heat"),
        ("  X: {states: [a, b], parents: [Heat], table: {'*': [0.5, 0.5]}}", NO_PARENT),
        ("  X: {states: [a, b], noisy_or: {state: a, causes: {Heat: {high: 0.5}}}}", NO_PARENT),
        ("  X: {states: [a, b], table: [1, 0], then: {previous: [Heat], table: {'*': [1, 0]}}}", NO_PARENT),
        ("  X: {mean: 1}", "needs both `mean` and `sd`"),
        ("  X: {mean: 1, sd: 0}", "sd must be above 0"),
        ("  X: {mean: 1e31, sd: 1}", "must be within"),
        ("  X: {mean: hot, sd: 1}", "'hot' is not one"),
        ("  X: {mean: 1, sd: 1, states: [a, b]}", "takes no `states`"),
        ("  X: {mean: 1, sd: 1, angle: inf}", "finite"),
        ("  X: {mean: 1, sd: 1, angle: 360, counter: true}", "both an angle and a counter"),
        ("  X: {states: [a, b], angle: 360}", "goes with `mean` and `sd`"),
        ("  X: {parents: [Fault], mean: {yes: 1}, sd: 1}", "an entry here for Fault=no"),
        ("  X: {parents: [Heat], mean: 1, sd: 1}", "needs a slope for its parent Heat"),
        ("  X: {mean: 1, sd: 1, slopes: {Heat: 1}}", "not a number among X's parents"),
        ("  X: {parents: [X], mean: 1, sd: 1, slopes: {X: 1}}", "cycle"),
        ("  X: {previous: Fault, mean: 1, sd: 1}", "not a number that is reported"),
        ("  X: {average: Heat, mean: 1, sd: 1}", "need `over`"),
        ("  X: {previous: Heat, baseline: Heat, over: 2, mean: 1, sd: 1}", "Make a variable of each"),
        ("noise: [{of: [Heat, Fault]}]", "'Fault' is not a number"),
        ("noise: [{of: [Heat, Heat]}]", "named twice"),
        ("noise: [{of: [Heat, Fuel]}, {of: [Fuel, Air]}]", "share one `noise` entry"),
        ("noise: [{of: [Heat], tails: 2}]", "greater than 2"),
        ("noise: [{of: [Heat, Fuel], correlations: [[1, 0.5], [0.5, 1]]}]", "a row for each number after Heat"),
        ("noise: [{of: [Heat, Fuel, Air], correlations: [[0.9], [0.9, -0.9]]}]", "all these correlations together"),
        ("noise: [{of: [Heat, Fuel], parents: [Fault], correlations: {yes: [[0.5]]}}]", "a matrix here for Fault=no"),
        ("noise: [{of: [Heat, Fuel], correlations: absent.json}]", "There is no file"),
    ],
)
def test_a_mistake(line, cause):
    with pytest.raises(ModelError) as raised:
        parse_model(BASE + line)
    assert cause in raised.value.cause
    assert raised.value.place.line == 7


def test_a_number_cannot_follow_exactly_from_others():
    with pytest.raises(ModelError, match="next to no noise"):
        parse_model(BASE + "  X: {parents: [Heat], mean: 1, sd: 1e-12, slopes: {Heat: 1}}")


def test_a_fixed_number_cannot_be_linked_to_one_that_changes():
    with pytest.raises(ModelError, match="Heat is fixed, but is linked to X"):
        parse_model(BASE + "  X: {parents: [Heat], mean: 1, sd: 1, slopes: {Heat: 1}, fresh: true}")


def test_correlations_in_a_file_are_as_if_written_out(tmp_path):
    (tmp_path / "noise.json").write_text("[[0.5]]")
    (tmp_path / "model.yaml").write_text(BASE + "noise: [{of: [Heat, Fuel], correlations: noise.json}]")
    apart, inline = (
        load_model(tmp_path / "model.yaml"),
        parse_model(BASE + "noise: [{of: [Heat, Fuel], correlations: [[0.5]]}]"),
    )
    assert apart.clusters[0].covariances.tolist() == inline.clusters[0].covariances.tolist()
    (tmp_path / "noise.json").write_text("[[0.6]]")
    assert load_model(tmp_path / "model.yaml").digest != apart.digest


def with_parents(count, groups):
    variables = {f"P{n}": {"states": ["a", "b"], "table": [0.5, 0.5]} for n in range(count)}
    variables |= {
        f"X{n}": {"parents": [f"P{each}" for each in group], "mean": 0, "sd": 1} for n, group in enumerate(groups)
    }
    return json.dumps({"variables": variables})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (with_parents(12, [range(12)]), "4,096 joint states"),
        (with_parents(11, [range(11)] * 50), "the tables pass the limit"),
        (with_parents(32, [(a, b) for a in range(32) for b in range(a)]), "too densely connected"),
    ],
    ids=["one cluster", "many clusters", "dense"],
)
def test_too_large_a_model_is_refused_in_its_own_names(text, cause):
    with pytest.raises(ModelError, match=cause) as raised:
        Assessor(parse_model(text))
    assert "(the parents" not in raised.value.cause
