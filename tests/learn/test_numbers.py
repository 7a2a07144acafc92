"""What `learn` chooses, on simulated logs in which the right choice is known, and how that does on later rows."""

import re

import numpy as np
import pandas as pd
import pytest

from stream.assess import Assessor
from stream.messages.times import SECOND
from tests.learn.learning import learn


def timed(columns, every="1min"):
    frame = pd.DataFrame(columns)
    return frame.set_index(pd.date_range("2027-01-01", periods=len(frame), freq=every, tz="UTC", name="time"))


def episodes(random, rows, usual=60):
    return (np.arange(rows)[:, None] >= random.integers(usual // 2, 3 * usual // 2, rows // 10).cumsum()).sum(1) % 2


def updates(model, frame):
    assessor, found = Assessor(model), []
    for time, row in zip(frame.index, frame.drop(columns="y").to_dict("records"), strict=True):
        pir = f"{model.name}/{row.pop('unit', 0)}"
        events = assessor.post({"pir": pir, "time": time, "readings": {k: v for k, v in row.items() if v == v}})
        found.append(next(each for each in reversed(events) if each["type"] == "belief-update"))
    return found


def beliefs(model, frame):
    return np.array([each["probabilities"]["y"]["1"] for each in updates(model, frame)])


def accuracy(model, frame):
    return ((beliefs(model, frame) > 0.5) == frame["y"]).mean()


def shared_load(seed, rows=3000):
    """No sensor says much alone: they all follow a load, and the fault shows only in how they differ."""
    random = np.random.default_rng(seed)
    y, load = episodes(random, rows), random.normal(0, 5, rows)
    noise = random.normal(0, 0.5, (4, rows))
    return timed(
        {"a": load + y + noise[0], "b": load - y + noise[1], "c": 2 * load + noise[2], "d": noise[3] - load, "y": y}
    )


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    return learn(tmp_path_factory.mktemp("load"), shared_load(0), "y")


def test_numbers_see_what_bins_cannot_and_the_estimate_is_honest(loaded):
    model, said = loaded
    claimed, with_bins = (float(each) / 100 for each in re.search(r"Right on (\S+)%.*bins: (\S+)%", said).groups())
    assert accuracy(model, shared_load(1, 1500)) == pytest.approx(claimed, abs=0.015)
    assert claimed > 0.96 > 0.75 > with_bins


def test_few_rows_are_surprising_and_a_slip_is(loaded):
    later = shared_load(2, 1500)
    later.iloc[700, 2] += 8  # under one of its standard deviations
    found = updates(loaded[0], later)
    assert np.mean([any(each["surprising"] for each in update["readings"]) for update in found]) < 0.01
    reading = found[700]["readings"][2]
    assert reading["surprising"]
    assert reading["off"] == pytest.approx(8, abs=2.5)


@pytest.mark.parametrize("error", [np.full(300, 6.0), np.linspace(0, 12, 300)], ids=["offset", "drift"])
def test_a_sensor_that_leaves_the_others_is_ignored_and_estimated(loaded, error):
    later = shared_load(3, 700)
    true = later["c"].to_numpy().copy()
    later.iloc[200:500, 2] += error
    found = updates(loaded[0], later)
    ignored = [[each["variable"] for each in update["revised"]] for update in found]
    assert ignored[:200] + ignored[540:] == [[]] * 360
    assert ignored[350:500] == [["c"]] * 150
    expected = np.array([update["readings"][2]["expected"] for update in found])
    assert np.std((expected - true)[350:500]) < 1 < 8 < np.std(true)


def test_weak_evidence_builds_up_and_beliefs_are_calibrated(tmp_path):
    def log(seed):
        random = np.random.default_rng(seed)
        y = episodes(random, 6000, 150)
        lasting = pd.Series(random.normal(size=6000)).ewm(alpha=0.3).mean().to_numpy()  # its errors are not independent
        return timed({"x": y + 2 * lasting, "y": y})

    model, _ = learn(tmp_path, log(0), "y")
    believed, truth = beliefs(model, log(1)), log(1)["y"].to_numpy()
    right, sure = (believed > 0.5) == truth, np.maximum(believed, 1 - believed)
    assert right.mean() > 0.82  # one reading is right 72% of the time
    assert right[sure > 0.9].mean() >= sure[sure > 0.9].mean() - 0.03


def test_operating_modes(tmp_path):
    def log(seed):
        random = np.random.default_rng(seed)
        y, mode = episodes(random, 2500), random.integers(3, size=2500)
        noise = random.normal(0, 0.5, (2, 2500))
        heat = np.array([0, 50, 20])[mode] + np.array([2, -2, 1])[mode] * y + noise[0]
        return timed({"speed": np.array([10, 20, 40])[mode] + noise[1], "heat": heat, "y": y})

    model, said = learn(tmp_path, log(0), "y")
    assert "mode, with 3 states" in said
    assert accuracy(model, log(1)) > 0.96


def test_a_new_subject_works_out_its_baseline(tmp_path):
    def fleet(seed, units):
        random, runs = np.random.default_rng(seed), []
        for unit in range(units):
            y = np.zeros(240, int)
            y[40:] = episodes(random, 200, 70)
            runs.append(timed({"x": random.normal(0, 20) + 2 * y + random.normal(size=240), "y": y, "unit": unit}))
        return pd.concat(runs)

    model, said = learn(tmp_path, fleet(0, 30), "y", "--subject-column", "unit")
    assert "its own baseline" in said
    assert accuracy(model, fleet(1, 8)) > 0.94


def test_hidden_stages_tell_how_long_a_state_lasts(tmp_path):
    """The sensor rises before the label changes, and then stays where it is."""
    step = np.arange(4000) % 40
    frame = timed({"x": (step >= 22) * 4 + np.random.default_rng(0).normal(size=4000), "y": (step >= 28) * 1})
    model, said = learn(tmp_path, frame[:3000], "y")
    assert "y stage" in said
    assert accuracy(model, frame[3000:]) > 0.9  # the best threshold is right 83% of the time


def test_a_run_for_each_state(tmp_path):
    """No subject ever changes its state in history, but a later one does."""
    random = np.random.default_rng(0)
    runs = [
        timed({"a": random.normal(y == 1, 0.6, 300), "b": random.normal(y == 2, 0.6, 300), "y": y, "unit": y})
        for y in range(3)
    ]
    model, said = learn(tmp_path, pd.concat(runs), "y", "--subject-column", "unit")
    assert float(re.search(r"Right on (\S+)%", said)[1]) > 90
    assert "too seldom" in said
    y = np.repeat([0, 1], 200)
    assert accuracy(model, timed({"a": random.normal(y, 0.6), "b": random.normal(0, 0.6, 400), "y": y})) > 0.95


def test_bins_are_kept_where_they_are_clearly_better(tmp_path):
    """Both ends and the middle are one state, and the rows have no order."""
    x = np.random.default_rng(0).uniform(0, 4, 3000)
    model, said = learn(tmp_path, pd.DataFrame({"x": x, "y": (x // 1 % 2).astype(int)}), "y")
    assert model.variables["x"].bins == pytest.approx([1, 2, 3], abs=0.05)
    assert (model.timing, "with numbers" in said) == (None, True)


def test_sensors_at_different_rates_with_gaps_and_a_counter(tmp_path):
    def log(seed):
        frame, random = shared_load(seed), np.random.default_rng(seed + 9)
        frame["total"] = (
            pd.Series(random.gamma(9, 1 + 0.5 * frame["y"]), frame.index).groupby(frame.index.date).cumsum()
        )
        frame["d"] = frame["d"].where(np.arange(len(frame)) % 5 == 0)
        frame["a"] = frame["a"].mask(random.random(len(frame)) < 0.1)
        return frame

    model, _ = learn(tmp_path, log(0), "y")
    assert model.timing.step == 60 * SECOND
    assert model.variables["total"].gaussian.is_counter
    assert accuracy(model, log(1)) > 0.96


def test_many_correlations_go_beside_the_model(tmp_path):
    random = np.random.default_rng(0)
    y = episodes(random, 1500)
    frame = timed({f"s{n}": y + random.normal(size=1500) for n in range(40)} | {"y": y})
    model, said = learn(tmp_path, frame, "y")
    assert "model.correlations" in said
    assert len((tmp_path / "model.yaml").read_text()) < 30_000
    assert accuracy(model, frame[:200]) > 0.99
