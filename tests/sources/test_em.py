"""`learn --model` by EM: against brute force, and on simulations whose true tables are known."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest

from examples.crowd.generate import ACCURACIES, KINDS, sightings
from stream.assess import Assessor
from stream.learn.em.elimination import Elimination
from stream.model import load_model
from tests.learn.learning import run
from tests.shared import ROOT

CROWD = (ROOT / "examples/crowd/model.yaml").read_text()


@pytest.mark.parametrize("seed", range(20))
def test_family_posteriors_are_those_of_enumeration(seed):
    random, names = np.random.default_rng(seed), [*"abcdef"]
    sizes = {name: int(random.integers(1, 4)) for name in names}
    families = {
        name: (*map(str, random.permutation(names[:place])[: random.integers(4)]), name)
        for place, name in enumerate(names)
    }
    tables = {
        name: random.dirichlet(np.ones(sizes[name]), [sizes[each] for each in families[name][:-1]]) for name in names
    }
    evidence = {name: random.random((sizes[name], 5)) * (random.random((sizes[name], 5)) > 0.2) for name in names[2:]}
    wanted = {name: np.zeros((*table.shape, 5)) for name, table in tables.items()}
    for states in product(*(range(sizes[name]) for name in names)):
        state = dict(zip(names, states, strict=True))
        cells = {name: tuple(state[each] for each in family) for name, family in families.items()}
        weight = np.prod([tables[name][cells[name]] for name in names])
        for name in names:
            wanted[name][cells[name]] += weight * np.prod([each[state[key]] for key, each in evidence.items()], axis=0)
    totals = wanted["a"].sum(axis=0)
    found = Elimination(families, sizes).posterior(tables, evidence, 5)
    assert np.exp(found.log_likelihoods) == pytest.approx(totals)
    for name in names:
        assert found.families[name] == pytest.approx(wanted[name] / np.where(totals, totals, 1))


def fitted(folder, model, log, *options):
    """`log` is a table, or reports."""
    (folder / "given.yaml").write_text(model)
    if isinstance(log, pd.DataFrame):
        log.to_csv(path := folder / "log.csv", index=False)
    else:
        (path := folder / "log.jsonl").write_text("".join(json.dumps(each) + "\n" for each in log))
    result = run(path, "--model", folder / "given.yaml", "-o", folder / "fitted.yaml", *options)
    assert result.exit_code == 0, result.output
    return load_model(folder / "fitted.yaml")


def accuracies(model):
    return {name: each.table.trace() / len(each.table) for name, each in model.confusion["Vessel"].items()}


def test_with_no_truth_it_finds_each_accuracy_and_beats_a_vote(tmp_path):
    model = fitted(tmp_path, CROWD, [report for report, _ in sightings(1500)])
    assert {name: accuracies(model)[name] for name in ACCURACIES} == pytest.approx(ACCURACIES, abs=0.07)
    assert model.network["Vessel"].table == pytest.approx([0.6, 0.3, 0.1], abs=0.04)
    assert model.confusion["Vessel"]["*"].weight > 0.8
    assessor, later = Assessor(model), pd.DataFrame(report | {"kind": kind} for report, kind in sightings(500, 1))
    for report in later.drop(columns="kind").to_dict("records"):
        assessor.post(report)
    kinds, votes = later.groupby("pir")["kind"].first(), later.groupby("pir")["state"].agg(lambda each: each.mode()[0])
    ours = np.mean([assessor.summary(pir)["answer"]["state"] == kind for pir, kind in kinds.items()])
    assert ours > (votes == kinds).mean() + 0.04


def test_a_source_with_two_reports_stays_near_the_common_table(tmp_path):
    log = [*sightings(300)]
    guest = [report | {"source": "guest", "state": kind} for report, kind in log[:8:4]]
    found = accuracies(fitted(tmp_path, CROWD, [report for report, _ in log] + guest))
    assert 0.6 < found["*"] < found["guest"] < found["*"] + 0.2


def test_sources_that_repeat_one_another_count_for_less(tmp_path):
    log = [*sightings(400)]
    echoes = [report | {"source": f"{report['source']}-{n}"} for report, _ in log for n in range(3)]
    (tmp_path / "truth.csv").write_text("pir,Vessel\n" + "".join(f"{each['pir']},{kind}\n" for each, kind in log[::4]))
    model = fitted(tmp_path, CROWD, echoes, "--outcomes", tmp_path / "truth.csv")
    assert model.confusion["Vessel"]["*"].weight == pytest.approx(1 / 3, abs=0.08)


def test_some_truth_shows_up_a_majority_that_is_wrong(tmp_path):
    truths = np.random.default_rng(0).choice(KINDS, 200).tolist()
    lies = dict(zip(KINDS, np.roll(KINDS, 1).tolist(), strict=True))
    log = [
        {"pir": f"crowd/{n}", "time": 1_800_000_000, "variable": "Vessel", "source": source, "state": said}
        for n, kind in enumerate(truths)
        for source, said in (("honest", kind), ("liar-1", lies[kind]), ("liar-2", lies[kind]))
    ]
    (tmp_path / "truth.csv").write_text("pir,Vessel\n" + "".join(f"{n},{kind}\n" for n, kind in enumerate(truths[:30])))
    found = accuracies(fitted(tmp_path, CROWD, log, "--outcomes", tmp_path / "truth.csv"))
    assert found["honest"] > 0.9 and found["liar-1"] < 0.1


def test_a_table_of_reports_gives_the_same_and_learning_again_keeps_absent_sources(tmp_path):
    log = [report for report, _ in sightings(200)]
    first = accuracies(fitted(tmp_path, CROWD + "sources: {tower: {ttl: 1h}}  # mine\n", log))
    text = (tmp_path / "fitted.yaml").read_text()
    assert "sources: {tower: {ttl: 1h}}  # mine\n" in text
    assert accuracies(fitted(tmp_path, CROWD, pd.DataFrame(log).rename(columns={"state": "value"}))) == first
    again = accuracies(fitted(tmp_path, text, [each for each in log if each["source"] != "pier"]))
    assert again["pier"] == first["pier"] and again["tower"] != first["tower"]


HIDDEN = "name: m\nvariables:\n  Fault: {states: [yes, no]}\n" + "".join(
    f"  {name}: {{states: [yes, no], parents: [Fault]}}\n" for name in "ABC"
)
RATES = {"A": (0.9, 0.1), "B": (0.8, 0.3), "C": (0.7, 0.05)}


def symptoms(rows):
    random = np.random.default_rng(0)
    fault = random.random(rows) < 0.3
    columns = {"Fault": fault} | {name: random.random(rows) < np.where(fault, *each) for name, each in RATES.items()}
    return pd.DataFrame({name: np.where(each, "yes", "no") for name, each in columns.items()})


def assert_recovered(model):
    assert model.network["Fault"].table[0] == pytest.approx(0.3, abs=0.03)
    for name, rates in RATES.items():
        assert model.network[name].table[:, 0] == pytest.approx(rates, abs=0.04)


def test_a_variable_that_is_never_seen_is_learnt_from_rows(tmp_path):
    assert_recovered(fitted(tmp_path, HIDDEN, symptoms(6000).drop(columns="Fault")))


def test_and_from_a_log_in_which_one_pir_reports_again_and_again(tmp_path):
    log = [
        {"time": 1_800_000_000 + 10 * row + place, "source": f"probe {name}", "variable": name, "state": state}
        for row, cells in enumerate(symptoms(6000).drop(columns="Fault").to_dict("records"))
        for place, (name, state) in enumerate(cells.items())
    ]
    model = fitted(tmp_path, HIDDEN, log)
    assert_recovered(model)
    assert not model.confusion


def test_rows_with_gaps_count_so_a_label_that_is_mostly_given_after_an_alarm_does_not_mislead(tmp_path):
    rows = symptoms(6000)
    is_kept = (rows["A"] == "yes") | (np.arange(len(rows)) % 10 == 0)
    assert (rows["Fault"][is_kept] == "yes").mean() > 0.6
    assert_recovered(fitted(tmp_path, HIDDEN, rows.assign(Fault=rows["Fault"].where(is_kept)), "--target", "Fault"))
