import numpy as np
import pandas as pd
import pytest

from stream.learn.backtest import backtest
from stream.learn.backtest.case import FOREVER
from stream.logs.history import read_history
from stream.messages.times import parse_time
from stream.model import load_model
from tests.backtest.commands import figures, invoke, replayed

MINUTES_A_WEEK = 7 * 24 * 60
# Belief in a fault is 0.05 on `.`, 0.5 on `m` and 0.95 on `H`.
GAUGE = """
target: fault
variables:
  fault: {states: [no, yes], table: [0.5, 0.5]}
  gauge: {states: [low, mid, high], parents: [fault], table: {no: [0.76, 0.2, 0.04], yes: [0.04, 0.2, 0.76]}}
"""
ALERT = "alerts:\n  - {name: page, variable: fault, state: yes, above: 0.9, %s}\n"
SENSOR = "{states: [low, high], bins: [5], parents: [fault], table: {no: [0.85, 0.15], yes: [0.2, 0.8]}}"
PLANT = f"""
target: fault
sources: {{"*": {{ttl: 150s, health: {{stuck_after: 5}}}}}}
variables:
  a: {SENSOR}
  b: {SENSOR}
  c: {SENSOR}
"""
SNAPSHOT = PLANT + "  fault: {states: [no, yes], table: [0.7, 0.3]}\n"
STEPPED = PLANT + "  fault: {states: [no, yes], lasts: {no: 40m, yes: 20m}}\nstep: 1m\n"


@pytest.fixture
def files(tmp_path):
    """A row a minute, from a letter for each reading and a mark for each label."""

    def write(model, readings, labels):
        gauge = [{".": "low", "m": "mid", "H": "high", " ": None}[each] for each in readings]
        fault = [{".": "no", "#": "yes", " ": None}[each] for each in labels]
        times = pd.date_range("2024-02-13", periods=len(gauge), freq="min", tz="UTC")
        pd.DataFrame({"time": times, "gauge": gauge, "fault": fault}).to_csv(tmp_path / "log.csv", index=False)
        (tmp_path / "plant.yaml").write_text(model)
        return tmp_path / "plant.yaml", tmp_path / "log.csv"

    return write


@pytest.fixture
def judged(files):
    def score(readings, labels, settings=""):
        (alert,) = figures(*files(GAUGE + ALERT % settings, readings, labels))["recorded"]["alerts"]
        return {"pages": alert["pages"], **alert["against_truth"]}

    return score


def test_an_early_page_a_late_one_a_false_one_and_a_miss(judged):
    assert judged(
        ".HHHHH......HH..HH..........H.",
        "....###...#####......###.....#",
    ) == {
        "pages": 4,
        "false_pages": 2,  # the last resolved just as its episode began
        "false_pages_a_week": pytest.approx(2 / 30 * MINUTES_A_WEEK),
        "unjudged_pages": 0,
        "episodes": 4,
        "caught": 2,
        "missed": 2,
        "median_warning_seconds": (180 - 120) / 2,
        "worst_warning_seconds": -120,
        "median_seconds_left": (360 + 180) / 2,
        "firing_wrongly": pytest.approx((3 + 2 + 1) / 18),
    }


@pytest.mark.parametrize(
    ("settings", "pages", "false", "warning"),
    [("", 3, 1, 0), ("for: 90s", 2, 0, -90), ("clear_below: 0.3", 2, 1, 0), ("for: 90s, clear_below: 0.3", 1, 0, -90)],
)
def test_for_and_clear_below_take_effect(judged, settings, pages, false, warning):
    scores = judged(".H...HHmHH..", ".....#####..", settings)
    assert (scores["pages"], scores["false_pages"], scores["median_warning_seconds"]) == (pages, false, warning)


def test_an_alert_that_never_resolves_is_shown_up(judged):
    scores = judged("HHHHHHHHHH", "...##..##.")
    assert (scores["caught"], scores["false_pages"], scores["firing_wrongly"]) == (2, 0, 1)
    assert scores["worst_warning_seconds"] == 120


def test_a_page_is_not_false_where_there_is_no_label(judged):
    scores = judged(".H...H...H", "....   ...")
    assert (scores["false_pages"], scores["unjudged_pages"]) == (2, 1)
    assert scores["false_pages_a_week"] == pytest.approx(2 / 7 * MINUTES_A_WEEK)


def test_other_alerts_are_counted_and_shown_as_text(files, tmp_path):
    model = GAUGE + (
        "sources: {gauge: {ttl: 90s}}\nalerts:\n  - {name: <i>deaf, health: gauge}\n"
        "  - {name: <i>mid, variable: gauge, state: mid, above: 0.9}\n"
        "  - {name: <i>page, variable: fault, state: yes, above: 0.9}\n"
    )
    paths = files(model, ".m.   .H   .", "." * 12)
    deaf, mid, _ = figures(*paths)["recorded"]["alerts"]
    assert (deaf["pages"], deaf["against_truth"], mid["pages"], mid["against_truth"]) == (2, None, 1, None)
    assert deaf["pages_a_week"] == pytest.approx(2 / 12 * MINUTES_A_WEEK)
    text = " ".join(invoke("backtest", *paths, "-o", tmp_path / "report.html").stdout.split())
    assert "<i>deaf health of gauge 2 1,680.0" in text
    assert "<i>page 1 1 840.0 0 of 0" in text
    html = (tmp_path / "report.html").read_text("utf-8")
    assert "<td>&lt;i&gt;page</td>" in html and "<i>" not in html


def test_always_normal_is_the_base_rate(files):
    scores = figures(*files(GAUGE, "HHHHHHHH", "...##..."))["recorded"]["always_normal"]
    assert (scores["accuracy"], scores["brier"], scores["f1"], scores["detection"]["detected"]) == (0.75, 0.25, 0, 0)


def test_a_table_with_no_times_has_no_weeks_and_no_for(tmp_path):
    (tmp_path / "plant.yaml").write_text(GAUGE)
    (tmp_path / "log.csv").write_text("gauge,fault\nlow,no\nhigh,no\nlow,no\nhigh,yes\n")
    paths = tmp_path / "plant.yaml", tmp_path / "log.csv"
    cell, *others = figures(*paths)["recorded"]["thresholds"]
    assert (cell["against_truth"]["false_pages"], cell["against_truth"]["false_pages_a_week"]) == (1, None)
    assert {each["for_seconds"] for each in others} == {0}
    assert "A week" not in invoke("backtest", *paths).stdout


def plant(path):
    """Two subjects, of which one stops early. Rows and cells are missing, so reports expire, and a sensor sticks."""
    random, rows = np.random.default_rng(0), 240
    faulty = np.arange(rows) // 15 % 3 == 2
    frames = []
    for subject, stop in (("p", rows), ("q", 132)):
        frame = pd.DataFrame({name: random.normal(3 + 4 * faulty, 2) for name in "abc"})
        frame.loc[50:80, "c"] = 9.0
        frame = frame.mask(random.random((rows, 3)) < 0.3).assign(subject=subject, fault=np.where(faulty, "yes", "no"))
        frame["time"] = pd.date_range("2024-02-13", periods=rows, freq="min", tz="UTC")
        frames.append(frame[:stop].drop(index=[*range(37, 44), *range(100, 106)]))
    pd.concat(frames).sort_values("time").to_csv(path, index=False)
    return path


@pytest.mark.parametrize("text", [SNAPSHOT, STEPPED], ids=["snapshot", "stepped"])
def test_each_cell_is_what_replay_gives_with_that_alert(tmp_path, text):
    path, log = tmp_path / "plant.yaml", plant(tmp_path / "log.csv")
    path.write_text(text)
    model = load_model(path)
    recorded = backtest(model, read_history([log], None, model, "fault"), model.variables["fault"]).recorded
    cells = recorded.figures()["thresholds"]
    assert [cell["for_seconds"] for cell in cells] == [0, 60, 180, 600] * 4
    assert len({cell["pages"] for cell in cells}) > 4

    updates = [each for each in replayed("belief-update", path, log) if each["report"]]
    beliefs = [each["probabilities"]["fault"]["yes"] for each in sorted(updates, key=lambda each: each["pir"])]
    assert recorded.maintained.beliefs[:, 1] == pytest.approx(beliefs, abs=1e-6)
    for cell in cells:
        alert = f"{{name: x, variable: fault, state: yes, above: {cell['above']}, for: {cell['for_seconds']}}}"
        path.write_text(f"{text}alerts: [{alert}]")
        sent = [(each["pir"][-1], parse_time(each["time"]), each["status"]) for each in replayed("alert", path, log)]
        assert sorted(sent) == sorted(
            (subject, time, status)
            for subject, pages in recorded.maintained.pager.pages(cell["name"]).items()
            for page in pages
            for time, status in ((page.start, "firing"), (page.end, "resolved"))
            if time < FOREVER
        )
    assert figures(path, log)["recorded"]["alerts"] == [cells[-1] | {"name": "x"}]


def test_plain_filters_through_steps_and_keeps_a_ttl(files):
    path, log = files(
        GAUGE.replace("[0.5, 0.5]", "[0.5, 0.5], then: {previous: [fault], table: {no: [0.9, 0.1], yes: [0.2, 0.8]}}")
        + "  hidden: {states: [x, y], parents: [fault], table: {no: [0.5, 0.5], yes: [0.1, 0.9]}}\n"
        + "step: 1m\nsources: {gauge: {holds: true, ttl: 30s}}",
        "HH.H     m.",
        "##.#.......",
    )
    belief, expected = np.array([0.5, 0.5]), []
    # Without its ttl, a reading would hold through the silence.
    for counted in "HH.H     m.":
        belief = belief * {"H": [0.04, 0.76], ".": [0.76, 0.04]}.get(counted, 1)
        expected.append(belief[1] / belief.sum())
        belief = belief @ [[0.9, 0.1], [0.2, 0.8]]
    model = load_model(path)
    recorded = backtest(model, read_history([log], None, model, "fault"), model.variables["fault"]).recorded
    assert recorded.plain[:, 1] == pytest.approx(expected, abs=1e-5)
