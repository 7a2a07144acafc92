import numpy as np
import pandas as pd
import pytest

from stream.assess import Assessor
from stream.messages.times import SECOND
from tests.learn.learning import learn, run

ROWS = 3000


def table(every="10s"):
    """A label that changes every 50 rows, and one sensor that reads 10 higher while it is 1."""
    random = np.random.default_rng(0)
    label = np.arange(ROWS) // 50 % 2
    times = pd.date_range("2027-01-01", periods=ROWS, freq=every, tz="UTC", name="time")
    return pd.DataFrame({"heat": random.normal(20, 1, ROWS) + 10 * label, "on": label}, times), random


def belief(model, **readings):
    return Assessor(model).post({"time": 0, "readings": readings})[-1]["probabilities"][model.target]


@pytest.mark.parametrize("output", ["model.yaml", "model.json"])
def test_the_model_tells_the_label(tmp_path, output):
    model, _ = learn(tmp_path, table()[0], "on", output=output)
    assert (model.target, model.watch, model.publish) == ("on", ("on",), None)
    assert model.variables["on"].states == ("0", "1")
    assert model.variables["heat"].gaussian.mean == pytest.approx([20, 30], abs=0.1)
    assert (model.timing.step, model.timing.offset) == (10 * SECOND, 5 * SECOND)
    assert model.source("heat").ttl == 30 * SECOND
    assert belief(model, heat=30)["1"] > 0.99 > 0.01 > belief(model, heat=20)["1"]


def test_copies_of_a_weak_sensor_are_not_counted_four_times(tmp_path):
    frame, random = table()
    frame["heat"] = frame["on"] ^ (random.random(ROWS) < 0.1).astype(int)
    weak = frame["on"] ^ (random.random(ROWS) < 0.25).astype(int)
    model, _ = learn(tmp_path, frame.assign(a=weak, b=weak, c=weak, d=weak), "on")
    # Odds of 9 for and 3 against, where naive Bayes has 9 for and 81 against.
    assert belief(model, heat=1, a=0, b=0, c=0, d=0)["1"] == pytest.approx(0.75, abs=0.1)
    assert belief(model, d=1)["1"] == pytest.approx(0.75, abs=0.05)


def test_a_sensor_that_tells_only_beside_another_gets_it_as_a_parent(tmp_path):
    frame, random = table()
    mode = random.integers(0, 2, ROWS)
    model, _ = learn(tmp_path, frame.assign(heat=frame["on"] ^ mode, mode=mode), "on")
    assert belief(model, heat=1, mode=0)["1"] > 0.95
    assert belief(model, heat=1, mode=1)["1"] < 0.05


def test_what_only_drifts_is_not_believed(tmp_path):
    frame, random = table()
    frame["on"] = np.arange(ROWS) // 300 % 2
    frame["heat"] = random.normal(0, 1, ROWS) + 3 * frame["on"]
    model, _ = learn(tmp_path, frame.assign(wear=np.arange(ROWS) / 100 + random.normal(0, 0.1, ROWS)), "on")
    for wear in (0, 15, 40):
        assert belief(model, heat=1.5, wear=wear)["1"] == pytest.approx(0.5, abs=0.15)
    assert model.source("wear").health


def test_odd_columns(tmp_path):
    frame, random = table()
    frame = frame.assign(
        door=np.where(frame["on"] ^ (random.random(ROWS) < 0.1), "open", "no"),
        fixed=4.2,
        blank=np.nan,
        counter=np.arange(ROWS),
        batch_id=random.permutation(ROWS),
        note=[f"note {each}" for each in range(ROWS)],
        rare=np.where(np.arange(ROWS) > ROWS - 4, np.arange(ROWS), np.nan),
    )
    frame = frame.mask(random.random(frame.shape) < 0.1)
    model, said = learn(tmp_path, frame, "on")
    assert set(model.sources) == {"heat", "door", "rare"}
    assert model.variables["door"].states == ("no", "open")
    assert all(f"Left out {name}," in said for name in ("fixed", "blank", "counter", "batch_id", "note"))
    assert belief(model, door="open")["1"] > 0.6


def test_a_stray_cell_is_pointed_out(tmp_path):
    frame, _ = table()
    door = frame["on"].map({0: "shut", 1: "open"})
    door.iloc[7] = "opne"
    _, said = learn(tmp_path, frame.assign(door=door, tilt=frame["on"].map({0: "(1.5)", 1: "2"})), "on")
    assert "door is 'opne' in under 5 rows" in said
    assert "tilt is read as states" in said


def test_names_stay_text(tmp_path):
    frame, _ = table()
    names = ["a: b #c", "*x", "null", 'say "hi"', "Flow [m³/h]", "1e3", "<<x", "a\x85b"]
    frame = frame.assign(**dict.fromkeys(names, frame["heat"]), on=frame["on"].map({0: "*", 1: "yes, {really}"}))
    model, _ = learn(tmp_path, frame, "on")
    assert set(model.sources) == {"heat", *names}
    assert belief(model, heat=30)["yes, {really}"] > 0.9


def test_a_rare_class_gets_its_own_bin(tmp_path):
    frame, _ = table()
    frame["on"] = frame["on"].map({0: "idle", 1: "running"})
    frame.iloc[1000:1012] = 60, "fire"
    model, said = learn(tmp_path, frame, "on")
    assert belief(model, heat=60)["fire"] > 0.5
    assert "Under 20 rows show on as fire" in said


def test_the_only_sign_of_a_class_seen_once_is_kept_and_not_blamed(tmp_path):
    frame, random = table()
    frame = frame.assign(on=frame["on"].map({0: "idle", 1: "running"}), smoke=random.normal(0, 1, ROWS))
    frame.loc[frame.index[100:112], ["on", "smoke"]] = "fire", 500
    model, _ = learn(tmp_path, frame, "on")
    assert belief(model, smoke=500)["fire"] > 0.5
    assert model.source("smoke").health.jump is None


def test_subjects_are_not_one_jumpy_series(tmp_path):
    frame, _ = table()
    wave = np.sin(np.arange(ROWS) / 100)
    both = pd.concat([frame.assign(unit="a", level=wave), frame.assign(unit="b", level=wave + 10)]).sort_index()
    model, _ = learn(tmp_path, both, "on", "--subject-column", "unit")
    assert "unit" not in model.variables
    assert model.source("level").ttl == 30 * SECOND
    assert model.source("level").health.jitter < 5
    assert "--subject-column" in learn(tmp_path, both, "on")[1]


def test_a_wild_reading_loosens_no_limit(tmp_path):
    frame, _ = table()
    clean = learn(tmp_path, frame, "on")[0].source("heat").health
    frame.loc[frame.index[[0, 70]], "heat"] = -9999, 1e308
    assert learn(tmp_path, frame, "on")[0].source("heat").health.jitter == pytest.approx(clean.jitter, rel=0.1)


def test_a_long_log_whose_tags_have_their_own_times(tmp_path):
    frame, _ = table()
    changes = frame["on"][frame["on"].diff() != 0]
    rows = [
        frame["heat"].shift(freq="1s").to_frame("value").assign(tag="heat"),
        changes.to_frame("value").assign(tag="on"),
    ]
    model, _ = learn(tmp_path, pd.concat(rows).sort_index(), "on")
    assert belief(model, heat=30)["1"] > 0.95


def test_a_few_rows_with_no_time(tmp_path):
    model, said = learn(tmp_path, pd.DataFrame({"heat": [1.5, 2.5, 8.5, 9.5], "on": [0, 0, 1, 1]}), "on")
    assert belief(model, heat=9)["1"] > 0.5
    assert not model.source("heat").health
    assert "too seldom" in said


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,on\n1,1\n2,1\n", "is always 1"),
        ("a,on\n1,\n2,\n", "is empty"),
        ("a,on\n1,0\n1,1\n", "a never changes"),
        ("a,b\n1,0\n2,1\n", "its columns are a, b"),
        ("a,on\n" + "".join(f"{n % 2},{n}.5\n" for n in range(60)), "60 different values"),
    ],
)
def test_history_that_teaches_nothing_is_refused(tmp_path, text, message):
    (tmp_path / "h.csv").write_text(text)
    result = run(tmp_path / "h.csv", "--target", "on", "-o", tmp_path / "m.yaml")
    assert (result.exit_code, (tmp_path / "m.yaml").exists()) == (2, False)
    assert message in result.output


def test_an_input_is_never_overwritten(tmp_path):
    (history := tmp_path / "h.csv").write_text(text := "a,on\n1,0\n2,1\n")
    (tmp_path / "link.yaml").symlink_to(history)
    for output in (history, tmp_path / "link.yaml"):
        assert run(history, "--target", "on", "-o", output).exit_code == 2
    assert history.read_text() == text
