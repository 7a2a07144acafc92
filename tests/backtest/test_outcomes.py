import json

import pandas as pd
import pytest

from tests.backtest.commands import figures, invoke
from tests.backtest.test_alerts import ALERT, GAUGE, MINUTES_A_WEEK, SNAPSHOT, STEPPED, plant

# The minute, subject and reading of each report.
REPORTS = [
    (0, "a", "low"),
    (0, "b", "low"),
    (0, "007", "high"),
    (1, "d", "high"),
    (5, "a", "high"),
    (6, "007", "low"),
    (10, "b", "low"),
    (20, "a", "high"),
]


@pytest.fixture
def given(tmp_path):
    def write(outcomes, *more):
        reports = [
            {"pir": f"plant/{subject}", "time": f"2024-02-13T00:{minute:02}:00Z", "readings": {"gauge": state}}
            for minute, subject, state in REPORTS
        ]
        (tmp_path / "plant.yaml").write_text(GAUGE + ALERT % "")
        (tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, [*reports, *more])))
        (tmp_path / "outcomes.csv").write_text(outcomes)
        return tmp_path / "plant.yaml", tmp_path / "log.jsonl", "--outcomes", tmp_path / "outcomes.csv"

    return write


@pytest.mark.parametrize("model", [SNAPSHOT, STEPPED], ids=["snapshot", "stepped"])
def test_outcomes_score_as_the_same_labels_do_in_a_table(tmp_path, model):
    path, log = tmp_path / "plant.yaml", plant(tmp_path / "log.csv")
    path.write_text(model + ALERT % "for: 2m" + "  - {name: broken, health: '*'}")
    frame = pd.read_csv(log)
    changes = frame[frame["fault"] != frame.groupby("subject")["fault"].shift()]
    changes[["fault", "subject", "time"]][::-1].to_csv(tmp_path / "outcomes.csv", index=False)
    labelled, apart = figures(path, log), figures(path, log, "--outcomes", tmp_path / "outcomes.csv")
    for each in (labelled, apart):  # only a table knows of the sources that were never set aside
        each["recorded"]["set_aside"] = [entry for entry in each["recorded"]["set_aside"] if entry["level"]]
    assert apart == labelled
    assert all(alert["pages"] for alert in apart["recorded"]["alerts"])


@pytest.mark.parametrize(
    "outcomes",
    [
        "pir,fault\nplant/a,yes\nplant/b,yes\nplant/007,no\nplant/d,\n",
        "Subject;FAULT;note\nA;Yes;x\nb;YES;y\n007;No;z\n",
        "PIR\ttime\toutcome\na\t\ttrue\nb\t\ttrue\n007\t\tfalse\n",
    ],
)
def test_a_final_truth_scores_the_last_answer_and_every_page(given, outcomes):
    found = figures(*given(outcomes))
    scores, (alert,) = found["recorded"]["maintained"], found["recorded"]["alerts"]
    assert (found["labelled_rows"], scores["confusion"]) == (3, [[1, 0], [1, 1]])
    assert scores["brier"] == pytest.approx((0.05**2 + 0.95**2 + 0.05**2) / 3)
    assert list(scores["detection"].values()) == [2, 1, 0, None, None]
    truth = alert["against_truth"]
    assert (alert["pages"], truth["false_pages"], truth["unjudged_pages"], truth["caught"]) == (3, 1, 1, 1)
    assert (truth["median_warning_seconds"], truth["median_seconds_left"]) == (None, 15 * 60)
    # Each subject's last report lasts the usual wait, of 8 minutes.
    assert truth["false_pages_a_week"] == pytest.approx(MINUTES_A_WEEK / (20 + 10 + 6 + 3 * 8))


def test_episodes_take_their_times_from_the_outcomes(given, tmp_path):
    outcomes = (
        "subject,since,fault\na,13/02/2024 01:00,no\na,13/02/2024 01:08,yes\na,13/02/2024 01:12,no\n"
        "b,13/02/2024 01:02,yes\nb,01/03/2024 00:00,no\nb,02/03/2024 00:00,yes\n007,,no\n"
    )
    arguments = *given(outcomes), "--timezone", "Europe/Paris"
    truth = figures(*arguments)["recorded"]["alerts"][0]["against_truth"]
    assert (truth["episodes"], truth["caught"], truth["false_pages"]) == (2, 1, 1)  # no report came during a's
    assert (truth["median_warning_seconds"], truth["median_seconds_left"]) == (3 * 60, 7 * 60)
    done = invoke("backtest", *arguments, "-o", tmp_path / "report.html")
    assert "3 min early" in done.stdout and "3 min early" in (tmp_path / "report.html").read_text("utf-8")
    assert "outside the time of the log are left out (1 in all)" in done.stderr


def test_late_bad_and_closing_reports(given):
    late = {"pir": "plant/b", "time": "2024-02-13T00:02:00Z", "source": "fitter", "variable": "fault", "state": "yes"}
    closing = {"pir": "plant/b", "time": "2024-02-13T00:15:00Z", "close": True}
    arguments = given("subject,fault\nb,yes\n", late, {"pir": "other/b"}, closing)
    recorded = figures(*arguments)["recorded"]
    assert (recorded["maintained"]["brier"], recorded["rejected"]) == (0, {"unknown-pir": 1})
    assert recorded["alerts"][0]["against_truth"]["median_seconds_left"] == 5 * 60
    assert figures(*arguments, "--sort")["recorded"]["alerts"][0]["against_truth"]["median_seconds_left"] == 13 * 60
    assert invoke("backtest", *arguments).stderr.count("goes back in time") == 1


@pytest.mark.parametrize(
    ("outcomes", "cause"),
    [
        ("pir,fault\nplant/a,yes\nplant/aa,no\n", "outcomes.csv:3: the log has no report on 'plant/aa'"),
        ("pir,fault\nother/a,yes\n", "no report on 'other/a'"),
        ("pir,fault\na,maybe\n", "outcomes.csv:2: fault has no state 'maybe'; its states are no, yes"),
        ("pir,falt\na,yes\n", "Did you mean 'falt'"),
        ("unit,fault\na,yes\n", "need a column named pir or subject"),
        ("pir,fault\n", "has no outcomes"),
        ("", "must be a table"),
        ("pir,fault\na,yes\na,no\n", "outcomes.csv:3 contradicts outcomes.csv:2"),
        ("pir,time,fault\na,2024-02-13 00:00,no\na,,yes\n", "outcomes.csv:3 needs a time"),
        ("pir,time,fault\na,2024-02-13 00:00,no\nb,soon,yes\n", "outcomes.csv:3: "),
        ("pir,time,fault\na,2025-01-01 00:00,yes\n", "dated after its PIR's last report"),
    ],
)
def test_a_mistake_in_the_outcomes_is_named(given, outcomes, cause):
    done = invoke("backtest", *given(outcomes))
    assert done.exit_code == 2
    assert cause in done.stderr


def test_a_log_needs_outcomes_and_usable_reports_and_takes_no_faults(given):
    model, log, *outcomes = given("pir,fault\na,yes\n")
    assert "Give --outcomes FILE" in invoke("backtest", model, log).stderr
    assert "cannot be used with --outcomes" in invoke("backtest", model, log, *outcomes, "--faults").stderr
    log.write_text('{"pir": "other/a"}')
    assert "no report that the model can use. log.jsonl:1" in invoke("backtest", model, log, *outcomes).stderr
