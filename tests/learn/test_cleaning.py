"""Values that are not measurements: hard limits, missing-value codes, wild values, counters and `unavailable`."""

import numpy as np
import pandas as pd
import pytest

from stream.messages.times import SECOND
from stream.model import load_model
from tests.health.feed import revisions
from tests.learn.learning import learn, run

ROWS = 2000
STEP = np.arange(ROWS)
DOOR = (STEP % 100 >= 75).astype(int)
DAY = np.sin(STEP / 50) / 2 + 0.5
RANDOM = np.random.default_rng(0)
NOISE, EVEN = RANDOM.normal(size=ROWS), RANDOM.random(ROWS)
TEMP = 4 + 5 * DOOR + RANDOM.normal(0, 0.5, ROWS)
SCATTERED, OUTAGE = RANDOM.random(ROWS) < 0.03, (STEP > 500) & (STEP < 1100)


def room(**columns):
    times = pd.date_range("2027-01-01", periods=ROWS, freq="min", tz="UTC", name="time")
    return pd.DataFrame({"temp": TEMP, "door": DOOR} | columns, times).round(2)


@pytest.mark.parametrize(
    ("values", "outside", "inside"),
    [
        pytest.param(TEMP, [-9999, 85, 37], [-5, 20], id="cold room"),
        pytest.param(6 + 4 * np.sin(STEP / 300), [85, 35.6], [-5, 20], id="cold room that wanders"),
        pytest.param(19 + 4 * STEP / ROWS + NOISE / 10, [66, -200], [8, 35], id="office"),
        pytest.param(400 + 1600 * DAY + NOISE, [-200], [0, 4000], id="never negative"),
        pytest.param(1500 * EVEN, [-200, -99], [-2, 3000], id="down to zero"),
        pytest.param(18 + 9 * DAY + NOISE / 5, [-127], [-12, 42], id="summer"),
        pytest.param(1013 + NOISE, [0, 9999], [950, 1060], id="steady"),
        pytest.param(2000 * NOISE, [-9999], [-8500, 15000], id="either sign"),
        pytest.param(NOISE.cumsum(), [-9999, 9999], [-250, 200], id="random walk"),
        pytest.param(np.exp(NOISE), [-200, 9999], [150], id="long tail"),
    ],
)
def test_limits_let_in_new_ground_and_keep_out_nonsense(tmp_path, values, outside, inside):
    sensor = learn(tmp_path, room(x=values), "door")[0].variables["x"]
    assert [value for value in [*outside, *inside] if sensor.is_measurement(value)] == inside
    assert not sensor.missing


@pytest.mark.parametrize("output", ["model.yaml", "model.json"])
def test_a_short_history_gives_limits_too(tmp_path, output):
    temp = learn(tmp_path, room()[72:78], "door", output=output)[0].variables["temp"]
    assert [temp.is_measurement(value) for value in (-9999, 0, 15, 85)] == [False, True, True, False]


@pytest.mark.parametrize("where", [SCATTERED, OUTAGE, EVEN < 0.8], ids=["scattered", "outage", "mostly"])
@pytest.mark.parametrize(
    ("values", "code"),
    [
        (TEMP, -9999),
        (TEMP, 85),
        (400 + 1600 * DAY, -200),
        (np.maximum(3000 * DAY - 1500, 0), -200),
        (10 + 10 * NOISE, -99.9),
        (50 + 3 * NOISE, -1),
        (400 + 1600 * DAY, 65535),
        (DOOR ^ (STEP % 7 == 0), 255),
    ],
)
def test_a_sentinel_is_named_and_changes_nothing_else(tmp_path, values, code, where):
    blank = learn(tmp_path, room(x=np.where(where, "unavailable", np.round(values, 2))), "door")[0]
    model, said = learn(tmp_path, room(x=np.where(where, code, values)), "door")
    found, clean = model.variables["x"], blank.variables["x"]
    assert list(map(float, found.missing)) == [code]
    assert f"Took {code} for a missing-value code in x ({where.sum():,} rows)" in said
    assert (found.bins, found.limits, model.source("x")) == (clean.bins, clean.limits, blank.source("x"))
    assert np.array_equal(
        *((each.gaussian.mean, each.gaussian.sd) if each.gaussian else each.table for each in (found, clean))
    )
    assert model.source("x").ttl == 180 * SECOND


def test_a_dead_logger_writes_its_code_everywhere(tmp_path):
    frame = room(power=300 * NOISE, gas=1000 * DAY)
    frame[OUTAGE] = -200
    frame.loc[SCATTERED & ~OUTAGE, "gas"] = -9999
    model, _ = learn(tmp_path, frame, "door")
    assert model.variables["door"].states == ("0", "1")
    missing = {name: each.missing for name, each in model.variables.items() if each.missing}
    assert missing == {"door": ("-200",), "temp": ("-200",), "power": ("-200",), "gas": ("-9999", "-200")}


@pytest.mark.parametrize(
    "values",
    [
        pytest.param(np.where(DAY < 0.5, 0, 500 + 10 * NOISE), id="dark"),
        pytest.param(np.where(STEP < 8, 0, 1480 + NOISE), id="seldom off"),
        pytest.param(np.where(DAY < 0.5, 5, 2000 + NOISE), id="standby"),
        pytest.param(np.where(DAY < 0.5, -0.4, 50 + NOISE), id="off, a little below zero"),
        pytest.param(np.where(DAY < 0.2, 100, 20 + NOISE), id="fully open"),
        pytest.param(np.where(DAY < 0.5, 0, 255), id="dimmer"),
        pytest.param(np.round(2 * DAY - 1) * 100, id="forwards and backwards"),
        pytest.param(np.minimum(1200 * DAY, 999), id="saturated"),
        pytest.param(np.round(20 * DAY - 1), id="a little frost"),
        pytest.param(np.where(DOOR, 999, NOISE), id="marks a class"),
        pytest.param(np.where(DOOR & (STEP % 300 < 100), -1, 50 + NOISE), id="marks part of a class"),
        pytest.param(np.where(SCATTERED, np.exp(2 * NOISE), 0), id="rain"),
    ],
)
def test_true_values_are_kept(tmp_path, values):
    model, said = learn(tmp_path, room(x=values), "door")
    assert all(map(model.variables["x"].is_measurement, np.round(values, 2)))
    assert "wild" not in said


def test_wild_values_loosen_no_limit(tmp_path):
    frame = room()
    frame.loc[frame.index[[5, 700, 1400]], "temp"] = 85, -312.4, 4711.5
    model, said = learn(tmp_path, frame, "door")
    assert model.variables["temp"].limits == learn(tmp_path, room(), "door")[0].variables["temp"].limits
    assert "wild values of temp, such as 4711.5 (3 in all)" in said


@pytest.mark.parametrize("period", [300, 10**6])
@pytest.mark.parametrize("step", [1, 0.013])
def test_a_counter_may_reset_and_outgrow_its_history(tmp_path, period, step):
    model, _ = learn(tmp_path, room(total=STEP % period * step + 0.5), "door")
    later = np.concatenate([np.arange(ROWS, ROWS + 100), np.arange(100), 10**6 + 50 * np.arange(100)]) * step
    assert revisions(model, {"total": later, "temp": TEMP[:300]}) == []
    assert [each[1:3] for each in revisions(model, {"total": np.full(100, 7.0)})] == [("total", "stuck")]
    assert not model.variables["total"].is_measurement(-9999)


def test_words_for_no_reading_are_no_states(tmp_path):
    absent = np.where(STEP % 2, "Unavailable", "UNKNOWN")
    frame = room(
        motion=np.where(SCATTERED, absent, np.where(DOOR, "on", "off")),
        level=np.where(OUTAGE, absent, STEP % 3),
        flow=np.where(SCATTERED, "I/O Timeout", EVEN),
        door=np.where(STEP < 30, absent, DOOR),
    )
    variables = learn(tmp_path, frame, "door")[0].variables
    assert (variables["motion"].states, variables["door"].states) == (("off", "on"), ("0", "1"))
    assert variables["level"].takes_numbers
    assert variables["flow"].missing == ("I/O Timeout",)


def refit(folder, frame, entry):
    (folder / "mine.yaml").write_text(
        f"variables: {{door: {{states: [0, 1]}}, x: {{parents: [door], {entry}}}}}\nsources: {{x: {{ttl: 1d}}}}"
    )
    frame.to_csv(folder / "history.csv")
    said = run(folder / "history.csv", "--target", "door", "--model", folder / "mine.yaml", "-o", folder / "out.yaml")
    return load_model(folder / "out.yaml").variables["x"], said.output


@pytest.mark.parametrize("cell", ["unavailable", "ERR", "7", "500"])
def test_what_a_model_rules_out_ends_the_last_reading(tmp_path, cell):
    frame = room(x=np.where(STEP % 100 == 74, cell, np.where(DOOR, "", "1")))
    entry = "states: [low, high], bins: [5], limits: [null, 100], missing: [7, ERR]"
    assert "x: fitted to 1,480 rows" in refit(tmp_path, frame, entry)[1]


def test_a_code_that_a_model_does_not_list_is_pointed_out(tmp_path):
    assert "missing: [-9999]" in refit(tmp_path, room(x=np.where(OUTAGE, -9999, TEMP)), "states: [a, b], bins: [6]")[1]


def test_a_model_keeps_a_state_named_unknown(tmp_path):
    x, _ = refit(tmp_path, room(x=np.where(DOOR, "unknown", "home")), "states: [home, unknown]")
    assert x.table[1, 1] > 0.99
