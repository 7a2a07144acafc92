import json
from dataclasses import replace
from itertools import groupby

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from stream.cli import main
from stream.learn.backtest import backtest
from stream.learn.backtest.faults import inject
from stream.learn.backtest.page import page
from stream.learn.backtest.scores import score
from stream.logs.history import History, read_history
from stream.messages.times import SECOND
from stream.model import parse_model
from tests.shared import require

HOSTILE = "<img src=x onerror=alert(1)>"
SENSORS = ["a", "b", HOSTILE]
SENSOR = "{states: [low, high], bins: [5], parents: [fault], table: {no: [0.9, 0.1], yes: [0.2, 0.8]}}"
MODEL = f"""
target: fault
variables:
  fault: {{states: [no, yes], table: [0.7, 0.3]}}
  a: {SENSOR}
  b: {SENSOR}
  "{HOSTILE}": {SENSOR}
sources:
  "*": {{health: {{stuck_after: 5}}}}
"""


def plant(rows=600):
    """A fault in every third run of 20 rows. The last sensor sticks from row 100 to row 200."""
    random = np.random.default_rng(0)
    faulty = np.arange(rows) // 20 % 3 == 2
    frame = pd.DataFrame({name: random.normal(2 + 6 * faulty, 2.5) for name in SENSORS})
    frame.loc[100:199, HOSTILE] = 9.0
    return frame.assign(fault=pd.Categorical(np.where(faulty, "yes", "no")))


def run(frame, model=MODEL, subjects=None, **options):
    model = parse_model(model)
    history = History(frame, (1707782400 + 60 * np.arange(len(frame))) * SECOND, subjects, "fault")
    return backtest(model, history, model.variables["fault"], **options)


def naive_bayes(frame):
    odds = 0.3 / 0.7 * (frame[SENSORS].ffill().map(lambda x: 1 if x != x else 8 if x >= 5 else 2 / 9)).prod(axis=1)
    return (odds / (1 + odds)).to_numpy()


@pytest.fixture(scope="module")
def result():
    return run(plant(), fault_seed=1)


@pytest.fixture
def command(tmp_path):
    (tmp_path / "plant.yaml").write_text(MODEL)
    plant().set_index(pd.date_range("2024-02-13", periods=600, freq="min")).to_csv(tmp_path / "plant.csv")
    files = [str(tmp_path / "plant.yaml"), str(tmp_path / "plant.csv")]
    return lambda *options, name="backtest": CliRunner().invoke(main, [name, *files, *options], catch_exceptions=False)


def test_plain_is_the_network_on_each_sensors_last_reading():
    frame = plant()
    frame[SENSORS] = frame[SENSORS].mask(np.random.default_rng(1).random((600, 3)) < 0.4)
    assert run(frame).recorded.plain[:, 1] == pytest.approx(naive_bayes(frame), abs=1e-6)


def test_plain_keeps_every_default_and_maintained_does_not():
    model = MODEL + "defaults: {fault: no}\npolicy: eager"
    evaluation = run(plant(), model.replace("[0.9, 0.1]", "[0.95, 0.05]")).recorded
    assert not evaluation.plain[:, 1].any()
    assert evaluation.maintained.beliefs[:, 1].max() > 0.9
    assert any(entry["default"] and entry["variable"] == "fault" for entry in evaluation.figures()["set_aside"])


def test_maintained_is_what_replay_gives(result, command):
    events = map(json.loads, command(name="replay").stdout.splitlines())
    replayed = [event["probabilities"]["fault"]["yes"] for event in events if event["type"] == "belief-update"]
    assert result.recorded.maintained.beliefs[:, 1] == pytest.approx(replayed, abs=1e-6)


def test_values_that_are_no_measurement_are_withdrawn_as_in_replay(command, tmp_path):
    model = MODEL.replace("bins: [5],", "bins: [5], limits: [-50, 50], missing: [7, ERR],")
    frame = plant().astype({"a": object})
    frame.loc[30:129, "a"] = np.repeat([-9999, None, 3, 7, 9, "ERR", 1, "Unavailable", 8, 85], 10)
    (tmp_path / "plant.yaml").write_text(model)
    frame.set_index(pd.date_range("2024-02-13", periods=600, freq="min")).to_csv(tmp_path / "plant.csv")
    events = map(json.loads, command(name="replay").stdout.splitlines())
    replayed = [event["probabilities"]["fault"]["yes"] for event in events if event["type"] == "belief-update"]

    model = parse_model(model)
    history = read_history([tmp_path / "plant.csv"], None, model, "fault")
    recorded = backtest(model, history, model.variables["fault"], fault_seed=0).recorded
    assert recorded.maintained.beliefs[:, 1] == pytest.approx(replayed, abs=1e-6)
    assert recorded.plain[30:50, 1] == pytest.approx(naive_bayes(plant().assign(a=np.nan))[30:50], abs=1e-6)


def test_scores_agree_with_their_definitions(result):
    frame = plant()
    belief, truth = naive_bayes(frame), (frame["fault"] == "yes").to_numpy()
    answer, scores = belief > 0.5, result.figures["recorded"]["plain"]
    tenths = pd.Series(belief - truth).groupby((belief * 10).astype(int))
    delays = [60 * answer[start : start + 20].argmax() for start in range(40, 600, 60)]
    alarms = [list(rows) for alarm, rows in groupby(range(600), answer.__getitem__) if alarm]
    assert scores["accuracy"] == pytest.approx((answer == truth).mean())
    assert scores["f1"] == pytest.approx(2 * (answer & truth).sum() / (answer.sum() + truth.sum()))
    assert scores["brier"] == pytest.approx(((belief - truth) ** 2).mean(), abs=1e-6)
    assert scores["log_loss"] == pytest.approx(-np.log(np.where(truth, belief, 1 - belief)).mean(), abs=1e-5)
    assert scores["calibration_error"] == pytest.approx(tenths.sum().abs().sum() / 600, abs=1e-6)
    assert scores["detection"] == {
        "episodes": 10,
        "detected": 10,
        "false_alarms": sum(not truth[rows].any() for rows in alarms),
        "median_seconds": np.median(delays),
        "worst_seconds": max(delays),
    }


def test_several_states_and_rows_with_no_label():
    model = "variables:\n  fault: {states: [leak, ok, jam], table: [0.2, 0.6, 0.2]}\n  a: {states: [x], table: [1]}"
    frame = pd.DataFrame({"a": "x", "fault": ["ok", "leak", "leak", "leak", None, "jam", "ok", "ok"]}, dtype="category")
    scores = score(run(frame, model).recorded.case, np.eye(3)[[1, 1, 2, 0, 0, 1, 1, 0]])
    assert scores["confusion"] == [[1, 1, 1], [1, 2, 0], [0, 1, 0]]
    assert scores["f1"] == pytest.approx((2 / 5 + 4 / 7 + 0) / 3)
    assert list(scores["detection"].values()) == [2, 1, 2, 120, 120]


def test_it_tells_how_long_a_source_was_set_aside(result):
    stuck, *healthy = result.figures["recorded"]["set_aside"]
    assert (stuck["variable"], stuck["level"], stuck["times"]) == (HOSTILE, "ignored", 1)
    assert 95 / 600 <= stuck["share"] < 130 / 600
    assert stuck["seconds"] == pytest.approx(stuck["share"] * 600 * 60)
    assert [entry["share"] for entry in healthy] == [0, 0]


def test_subjects_do_not_affect_one_another(result):
    frames = [plant(), plant().iloc[::-1].reset_index(drop=True)]
    both = run(pd.concat(frames).sort_index(kind="stable"), subjects=pd.Categorical(["p", "q"] * 600)).recorded
    assert both.maintained.beliefs[:600] == pytest.approx(result.recorded.maintained.beliefs)
    assert both.plain[600:, 1] == pytest.approx(naive_bayes(frames[1]), abs=1e-6)


def test_faults_are_seeded_and_are_just_where_they_are_said_to_be(result):
    case = result.recorded.case
    broken, faults = inject(case, 1, 10)
    assert faults == inject(case, 1, 10)[1] != inject(case, 2, 10)[1]
    assert {fault.kind for fault in faults} == {"stuck", "offset", "drift", "noise", "silence"}
    for name in SENSORS:
        rows = [row for fault in faults if fault.variable == name for row in range(fault.start, fault.stop)]
        assert np.flatnonzero(broken.readings[name] != case.readings[name]).tolist() == rows


def test_a_fault_is_caught_only_by_a_check_that_can_see_it():
    faults = run(plant().drop(columns=HOSTILE), fault_seed=0, fault_rows=10).figures["with_faults"]["faults"]
    assert faults["stuck"]["caught"] == faults["stuck"]["faults"] > 0
    assert (faults["offset"]["caught"], faults["silence"]["caught"]) == (0, None)


def test_the_command_writes_text_json_and_a_page(command, result, tmp_path):
    assert json.loads(command("--format", "json").stdout)["recorded"] == result.figures["recorded"]
    text = command("--faults", "-o", str(tmp_path / "new" / "report.html")).stdout
    assert f"{result.figures['recorded']['maintained']['accuracy']:.1%}" in text
    assert "With faults injected (seed 0)" in text
    assert "<svg" in (tmp_path / "new" / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--target", "falt"], "Did you mean 'fault'"),
        (["--positive", "maybe"], "no, yes"),
        (["--skip-column", "fault"], "no column 'fault'"),
        (["-o", "plant.csv"], "must end in .html"),
    ],
)
def test_it_does_not_start_on_a_mistake(command, options, cause):
    done = command(*options)
    assert done.exit_code == 2
    assert cause in done.stderr


def test_the_page_stays_small_for_a_million_rows(result):
    rows, random, evaluation = 10**6, np.random.default_rng(0), result.recorded
    truth, beliefs = random.integers(2, size=rows), random.dirichlet([1, 1], rows)
    case = replace(evaluation.case, truth=truth, times=np.arange(rows) * SECOND, subjects={"": range(rows)})
    answers = replace(evaluation.maintained, beliefs=beliefs, revised_rows=list(range(0, rows, 50)))
    assert (
        len(page(replace(result, recorded=replace(evaluation, case=case, maintained=answers, plain=beliefs[::-1]))))
        < 300_000
    )


def test_the_page_in_a_browser(result, tmp_path):
    from playwright.sync_api import sync_playwright

    path, fetched = tmp_path / "report.html", []
    path.write_text(page(result), "utf-8")
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=require("chromium")).new_page()
        tab.on("request", lambda request: fetched.append(request.url))
        tab.set_viewport_size({"width": 400, "height": 800})
        tab.goto(path.as_uri())
        assert tab.get_by_role("cell", name=HOSTILE, exact=True).first.is_visible()
        assert tab.locator("img").count() == 0
        assert tab.locator("polyline.maintained").first.bounding_box()["width"] > 500
        assert tab.evaluate("document.documentElement.scrollWidth") <= 400
    assert fetched == [path.as_uri()]
