"""A log of changes is weighed by time, and a regular one by rows."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from stream.cli import main
from stream.model import load_model
from tests.learn.learning import learn, run

ROWS = 6000
STEP = np.arange(ROWS)


def hall(**columns):
    """A row a minute. The door is open a quarter of the time, and there is motion in most of that."""
    random, door = np.random.default_rng(0), (STEP % 100 >= 75).astype(int)
    motion = (random.random(ROWS) < np.where(door, 0.7, 0.02)).astype(int)
    times = pd.date_range("2027-01-01", periods=ROWS, freq="min", tz="UTC", name="time")
    return pd.DataFrame({"door": door, "motion": motion} | columns, times)


def wide(frame):
    return frame[frame.diff().ne(0).any(axis=1)]


def sparse(frame):
    return frame.where(frame.diff().ne(0)).dropna(how="all")


def long(frame):
    return sparse(frame).melt(var_name="tag", ignore_index=False).dropna().sort_index()


@pytest.mark.parametrize("form", [wide, sparse, long])
def test_tables_are_those_of_the_whole_log(tmp_path, form):
    whole, _ = learn(tmp_path, hall(), "door")
    model, said = learn(tmp_path, form(hall()), "door")
    assert "log of changes" in said
    options = "--model", tmp_path / "model.yaml", "-o", tmp_path / "again.yaml"
    assert run(tmp_path / "history.csv", *options).exit_code == 0
    for fitted in (model, load_model(tmp_path / "again.yaml")):
        for name in ("door", "motion"):
            assert fitted.variables[name].table == pytest.approx(whole.variables[name].table, abs=0.01)


@pytest.mark.parametrize("form", [wide, sparse, long])
def test_scores_are_those_of_the_whole_log(tmp_path, form):
    def backtest(frame):
        frame.to_csv(tmp_path / "later.csv")
        files = [str(tmp_path / "model.yaml"), str(tmp_path / "later.csv")]
        return json.loads(CliRunner().invoke(main, ["backtest", *files, "--format", "json"]).stdout)

    _, said = learn(tmp_path, form(hall()), "door")
    whole, changes = backtest(hall()), backtest(form(hall()))
    assert (whole["weighed_by"], changes["weighed_by"]) == ("rows", "time")
    for name in ("accuracy", "f1", "brier", "log_loss", "calibration_error"):
        assert changes["recorded"]["plain"][name] == pytest.approx(whole["recorded"]["plain"][name], abs=0.005)
    validation = float(said.split("Right on ")[1].split("%")[0]) / 100
    assert validation == pytest.approx(whole["recorded"]["plain"]["accuracy"], abs=0.015)


@pytest.mark.parametrize(
    ("frame", "share"),
    [
        pytest.param(hall(motion=STEP % 2 * (STEP % 100 >= 75)), 0.25, id="a row a minute while it is open"),
        pytest.param(hall(door=(STEP % 100 >= 60) * 1, motion=(STEP % 100 >= 60) * 1), 0.4, id="nearly even"),
    ],
)
def test_changes_that_look_regular(tmp_path, frame, share):
    assert learn(tmp_path, wide(frame), "door")[0].variables["door"].table[1] == pytest.approx(share, abs=0.02)


def test_a_long_outage_in_a_log_of_changes_is_not_held_through(tmp_path):
    frame = hall()
    frame.index += pd.to_timedelta(np.where(STEP > 3080, 30, 0), "D").rename("time")
    assert learn(tmp_path, wide(frame), "door")[0].variables["door"].table[1] == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize("noisy", [False, True])
@pytest.mark.parametrize("form", ["nights", "dropped rows", "jitter", "own clocks"])
def test_gaps_in_a_regular_log_do_not_count(tmp_path, form, noisy):
    random = np.random.default_rng(1)
    frame = hall(heat=random.normal(size=ROWS)) if noisy else hall()
    frame = frame[random.random(ROWS) > 0.2 if form == "dropped rows" else STEP % 400 < 190]
    if form == "jitter":
        frame.index += pd.to_timedelta(random.uniform(0, 20, len(frame)), "s").rename("time")
    share = frame["door"].mean()
    if form == "own clocks":
        tags = [frame[name].shift(n * 7, "s").to_frame("value").assign(tag=name) for n, name in enumerate(frame)]
        frame = pd.concat(tags).sort_index()
    model, said = learn(tmp_path, frame, "door")
    assert "log of changes" not in said
    door = model.variables["door"]
    prior = model.variables[door.parents[0]].table @ door.table if door.parents else door.table
    assert prior[1] == pytest.approx(share, abs=0.015 if model.timing else 0.001)
