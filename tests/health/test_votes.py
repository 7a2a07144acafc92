"""Outvoted, and who can vouch for whom."""

import numpy as np
import pytest

from stream.assess.health import unvouched
from stream.model import parse_model
from tests.health.feed import revisions


def fire(**accuracies):
    sensors = "".join(
        f"  {name}: {{states: [yes, no], parents: [Fire], table: {{yes: [{p}, {1 - p}], no: [{1 - p}, {p}]}}}}\n"
        for name, p in accuracies.items()
    )
    return parse_model(
        f"variables:\n  Fire: {{states: [yes, no], table: [0.01, 0.99]}}\n{sensors}sources: {{'*': {{health: true}}}}"
    )


def alarm(start, end, rows=200):
    return np.where((start <= np.arange(rows)) & (np.arange(rows) < end), "yes", "no")


QUIET = alarm(0, 0)


@pytest.mark.parametrize("bundled", [True, False])
def test_a_lone_dissenter_is_outvoted_and_returns(bundled):
    found = revisions(fire(a=0.95, b=0.95, c=0.95), {"a": alarm(20, 100), "b": QUIET, "c": QUIET}, bundled)
    assert [each[:3] for each in found] == [(49, "a", "outvoted"), (119, "a", None)]


def test_the_first_to_see_a_real_change_is_not_blamed():
    series = {"a": alarm(20, 150), "b": alarm(40, 170), "c": alarm(45, 170)}
    assert revisions(fire(a=0.99, b=0.99, c=0.99), series, bundled=False) == []


def test_the_prior_and_weak_sensors_outvote_nobody():
    assert revisions(fire(a=0.99, b=0.6, c=0.6), {"a": alarm(20, 200), "b": QUIET, "c": QUIET}) == []


def test_one_against_one_is_no_majority():
    assert revisions(fire(a=0.95, b=0.95), {"a": alarm(20, 200), "b": QUIET}) == []


@pytest.mark.parametrize("table", ["", ", table: [0.5, 0.5]"])
def test_sources_of_one_variable_vote_and_an_even_split_blames_nobody(table):
    model = parse_model(
        f"variables: {{Door: {{states: [yes, no]{table}}}}}\nsources: {{'*': {{reliability: 0.9, health: true}}}}"
    )
    series = {"a:Door": alarm(20, 100), "b:Door": QUIET, "c:Door": QUIET}
    assert [each[1:3] for each in revisions(model, series, bundled=False)] == [("a", "outvoted"), ("a", None)]
    assert revisions(model, series | {"d:Door": alarm(20, 100)}, bundled=False) == []


@pytest.mark.parametrize(
    ("accuracies", "alone"),
    [
        ({"a": 0.9}, ["a"]),
        ({"a": 0.9, "b": 0.9}, []),
        ({"a": 0.99, "b": 0.8}, ["a"]),
        ({"a": 0.99, "b": 0.9, "c": 0.9}, []),
        ({"a": 0.9, "b": 0.9, "c": 0.5}, ["c"]),
    ],
)
def test_unvouched(accuracies, alone):
    assert unvouched(fire(**accuracies)) == alone


@pytest.mark.parametrize(("false_alarms", "outvoted"), [(0.0001, False), (0.001, False), (0.05, True)])
def test_quiet_detectors_do_not_outvote_one_that_is_decisive(false_alarms, outvoted):
    tables = {"a": (0.7, false_alarms), "b": (0.8, 0.05), "c": (0.7, 0.05)}
    sensors = "".join(
        f"  {name}: {{states: [yes, no], parents: [Fire], table: {{yes: [{p}, {1 - p}], no: [{q}, {1 - q}]}}}}\n"
        for name, (p, q) in tables.items()
    )
    model = (
        f"variables:\n  Fire: {{states: [yes, no], table: [0.01, 0.99]}}\n{sensors}sources: {{'*': {{health: true}}}}"
    )
    assert bool(revisions(parse_model(model), {"a": alarm(20, 200), "b": QUIET, "c": QUIET})) == outvoted
