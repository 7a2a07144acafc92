"""Learnt limits, tried on later rows of the synthetic pump and on the public office log."""

import numpy as np
import pandas as pd
import pytest

from examples.pump.generate import pump_log
from stream.assess import Assessor
from stream.model import load_model
from tests.health.feed import revisions
from tests.learn.learning import learn, run
from tests.shared import DATA, needs_data


@pytest.fixture(scope="module")
def pump(tmp_path_factory):
    log = pump_log(8000, seed=11)
    model, _ = learn(tmp_path_factory.mktemp("pump"), log[:6000], "blocked")
    sensors = log.drop(columns="blocked")
    return model, sensors[:6000], sensors[6000:]


def test_nothing_in_history_is_a_fault(pump):
    model, history, _ = pump
    assert revisions(model, dict(history.items())) == []


def test_the_sensor_that_the_answer_leans_on_may_see_a_worse_blockage_than_ever(pump):
    model, _, later = pump
    later = later[:600].copy()
    later.loc[later.index[200:400], "flow"] -= 15
    assert "flow" not in [source for _, source, *_ in revisions(model, dict(later.items()))]
    assessor = Assessor(model)
    updates = [
        assessor.post({"time": time.isoformat(), "readings": row.to_dict()})[-1] for time, row in later.iterrows()
    ]
    assert min(each["probabilities"]["blocked"]["1"] for each in updates[210:400]) > 0.9


@pytest.mark.parametrize(
    ("sensor", "fault"),
    [
        ("flow", "stuck"),
        ("flow", "noisy"),
        ("pressure", "stuck"),
        ("voltage", "noisy"),
        ("voltage", "drifting"),
        ("coolant", "drifting"),
        ("casing", "noisy"),
    ],
)
def test_faults_are_caught_and_named(pump, sensor, fault):
    model, history, later = pump
    series = {name: cells.to_numpy()[:700].copy() for name, cells in later.items()}
    real, size = series[sensor][300:500], 2.5 * history[sensor].std()
    noise = np.random.default_rng(0).normal(0, size, len(real))
    real[:] = {"stuck": real[0], "noisy": real + noise, "drifting": real + size}[fault]
    found = [each for each in revisions(model, series) if each[1] == sensor]
    assert 300 < found[0][0] < 400
    assert fault in [each[2] for each in found]
    assert found[-1][2] is None
    assert 500 <= found[-1][0] < 650


def test_a_ramp_is_drift(pump):
    model, history, later = pump
    later = later[:700].copy()
    later["voltage"] += np.clip(np.arange(700) - 200, 0, None) / 100 * history["voltage"].std()
    assert ("voltage", "drifting") in [each[1:3] for each in revisions(model, dict(later.items()))]


@needs_data
@pytest.mark.parametrize(("name", "least"), [("office-test-1.csv", 0.975), ("office-test-2.csv", 0.99)])
def test_office_accuracy(tmp_path, name, least):
    assert run(DATA / "logs/office-train.csv", "--target", "Occupancy", "-o", tmp_path / "m.yaml").exit_code == 0
    assessor, rows = Assessor(load_model(tmp_path / "m.yaml")), pd.read_csv(DATA / "logs" / name)
    times, truth = rows.pop("date"), rows.pop("Occupancy")
    answers = [
        assessor.post({"time": f"{time}Z", "readings": readings})[-1]["probabilities"]["Occupancy"]["1"] > 0.5
        for time, readings in zip(times, rows.to_dict("records"), strict=True)
    ]
    assert (truth == answers).mean() >= least
