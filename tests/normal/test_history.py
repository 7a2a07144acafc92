"""`learn` with no label, on what history is really like."""

import re

import numpy as np
import pandas as pd
import pytest

from examples.rig.generate import TROUBLES, rig_run
from tests.learn.learning import run
from tests.normal.plants import altered, flagged, learn, plant, timed, updates, verdicts


def test_a_short_history_of_a_warming_rig(tmp_path):
    calm, found = [], []
    for seed, trouble in enumerate(TROUBLES, 1000):
        readings, troubled = rig_run(seed, trouble, rows=950, start=800)
        flags = flagged(learn(tmp_path, readings[:400])[0], readings[400:])
        calm.append(flags[:400].mean())
        found.append(flags[troubled[400:]].mean())
    assert np.mean(calm) < 0.05 and min(found) > 0.8


def test_a_standby_pump_that_starts_is_abnormal(tmp_path):
    model, said = learn(tmp_path, plant(0).assign(standby=0, valve="shut"))
    assert "Kept standby, valve, which never changed" in said
    for column, value in (("standby", 1), ("valve", "open")):
        frame = plant(1, 60).assign(standby=0, valve="shut")
        frame.loc[frame.index[50:], column] = value
        later = updates(model, frame)
        assert not later[49]["firing"] and later[-1]["firing"] == ["abnormal"]
        assert column in later[-1]["diagnosis"]["message"]


def test_bad_stretches_are_named_and_do_not_blunt_the_model(tmp_path):
    upset = {"a": 3, "b": -3, "c": 4}
    model, said = learn(
        tmp_path, altered(altered(plant(0, 2000), slice(300, 360), **upset), slice(1500, 1540), **upset)
    )
    starts = pd.to_datetime(re.findall(r"Left out \d+ rows from (\S+) to", said))
    assert [*(starts - plant(0, 1).index[0]).total_seconds() / 60] == pytest.approx([300, 1500], abs=10)
    assert flagged(model, altered(plant(1, 100), slice(60, None), **upset))[65:].all()


def with_pump(seed, rows):
    """A pump that is switched on and off, and moves three sensors as it does."""
    random = np.random.default_rng(seed)
    on = (np.arange(rows)[:, None] >= random.integers(15, 60, rows // 15).cumsum()).sum(1) % 2
    frame = plant(seed, rows).assign(pump=on, flow=(on * random.normal(30, 1, rows)).round(1))
    return altered(frame, slice(None), a=10 * on, c=-8 * on)


def test_modes_are_normal_and_a_mixture_of_them_is_not(tmp_path):
    model, _ = learn(tmp_path, with_pump(0, 3000))
    later = with_pump(1, 700)
    assert flagged(model, later).mean() < 0.03
    later.loc[later.index[500:], "flow"] = 0.0  # it runs, and moves nothing
    assert flagged(model, later)[500:][later["pump"][500:] == 1].mean() > 0.9


def test_a_daily_cycle_is_normal_and_a_sensor_that_leaves_it_is_not(tmp_path):
    def days(seed, rows):
        day = 2 * np.pi * np.arange(rows) / 96
        cycle = {name: 10 * np.sin(day + lag) for lag, name in enumerate("abcdef")}
        return timed(altered(plant(seed, rows), slice(None), **cycle).reset_index(drop=True), "15min")

    model, _ = learn(tmp_path, days(0, 96 * 14))
    found = verdicts(model, altered(days(1, 96 * 5), slice(400, None), d=4))
    assert (found[:400] != "").mean() < 0.03 and (found[410:] == "d").mean() > 0.9


def test_a_new_member_of_a_fleet_finds_its_own_baseline(tmp_path):
    def member(seed):
        own = dict(zip("abcdef", np.random.default_rng(seed).normal(0, 5, 6), strict=True))
        return altered(plant(seed, 160), slice(None), **own).assign(unit=f"u{seed}")

    model, _ = learn(tmp_path, pd.concat(map(member, range(30))), "--subject-column", "unit")
    found = np.array([flagged(model, altered(member(seed), slice(120, None), a=3)) for seed in range(50, 56)])
    assert found[:, :120].mean() < 0.02 and found[:, 130:].mean() > 0.9


def test_false_alarms_come_about_as_often_as_was_asked(tmp_path):
    counts = []
    for every in ("2h", "30d"):
        model, said = learn(tmp_path, plant(0, 3000), "--false-alarm-every", every)
        assert f"Expect a false alarm about every {every}" in said
        counts.append((np.diff(flagged(model, plant(1, 1800)).astype(int)) > 0).sum())
    assert 5 <= counts[0] <= 30 and counts[1] <= 1  # in 30 hours


@pytest.mark.parametrize("columns", ["a", "ab"])
def test_with_too_few_sensors_to_vouch_any_change_is_the_process(tmp_path, columns):
    model, _ = learn(tmp_path, plant(0)[[*columns]])
    assert verdicts(model, altered(plant(1, 80), slice(60, None), a=15)[[*columns]])[-1] == "process"


@pytest.mark.parametrize(
    ("frame", "options", "said"),
    [
        (plant(0, 50), [], "needs 100 rows"),
        (plant(0).reset_index(drop=True).set_index("a"), [], "--interval"),
        (plant(0).assign(condition=1), [], "--target condition"),
        (timed({"door": ["open", "shut"] * 100}), [], "needs a column of numbers"),
        (plant(0), ["--false-alarm-every", "1m"], "every ten steps"),
        (plant(0), ["--false-alarm-every", "soon"], "soon"),
        (plant(0), ["--false-alarm-every", "1d", "--target", "a"], "neither --target"),
    ],
)
def test_what_cannot_be_learnt_says_why(tmp_path, frame, options, said):
    frame.to_csv(tmp_path / "history.csv")
    result = run(tmp_path / "history.csv", "-o", tmp_path / "model.yaml", *options)
    assert result.exit_code == 2 and said in result.output
    assert not (tmp_path / "model.yaml").exists()
