"""What a learned model must carry with it, so that it is right when it is used with no options."""

import json

import pandas as pd
import pytest
from click.testing import CliRunner

from stream.assess import Assessor
from stream.cli import main
from stream.model import load_model
from tests.shared import ROOT

HISTORY = ROOT / "examples" / "pump" / "history.csv"


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False).stdout


def test_its_ttl_and_health_apply_whichever_source_reports(tmp_path):
    run("learn", HISTORY, "--target", "blocked", "-o", tmp_path / "pump.yaml")
    assessor = Assessor(load_model(tmp_path / "pump.yaml"))
    times = range(0, 500, 5)
    events = [
        each for time in times for each in assessor.post({"time": time, "source": "plc", "readings": {"current": 1}})
    ]
    assert "stuck" in {event.get("fault") for event in events}
    assert assessor.status("pump")["standing"][0]["expires"] == "1970-01-01T00:08:30Z"


def test_it_remembers_the_column_of_subjects(tmp_path):
    rows, history = pd.read_csv(HISTORY), tmp_path / "units.csv"
    pd.concat([rows.assign(Unit=unit) for unit in "AB"]).to_csv(history, index=False)
    run("learn", history, "--target", "blocked", "--subject-column", "Unit", "-o", tmp_path / "pump.yaml")
    events = run("replay", tmp_path / "pump.yaml", history).splitlines()
    assert {json.loads(event)["pir"] for event in events} == {"pump/A", "pump/B"}


@pytest.mark.parametrize("refit", [False, True])
@pytest.mark.parametrize(
    ("clock", "options", "second"),
    [
        (lambda times: range(len(times)), ["--time-column", "at", "--interval", "5m"], "1970-01-01T00:05:00Z"),
        (lambda times: times.strftime("%d%m%Y/%H%M"), ["--time-format", "%d%m%Y/%H%M"], "2026-02-01T20:05:00Z"),
        (lambda times: times.strftime("%d/%m/%YT%R"), ["--timezone", "-03:30"], "2026-02-01T23:35:00Z"),
    ],
    ids=["a counter", "a format", "a zone, and an order that only the whole history shows"],
)
def test_it_remembers_how_its_history_was_read(tmp_path, clock, options, second, refit):
    rows, model = pd.read_csv(HISTORY)[["current", "blocked"]][:400], tmp_path / "pump.yaml"
    rows.insert(0, "at", clock(pd.date_range("2026-02-01 20:00", periods=len(rows), freq="5min")))
    for name, some in (("history", rows), ("later", rows[:20].drop(columns="blocked"))):
        some.to_csv(tmp_path / name, sep=" ", header=False, index=False)
    (tmp_path / "given.yaml").write_text(
        "variables:\n  blocked: {states: [0, 1]}\n  current: {states: [low, high], bins: [9], parents: [blocked]}"
    )
    given = ["--model", tmp_path / "given.yaml"] * refit
    run(
        "learn",
        tmp_path / "history",
        "--target",
        "blocked",
        "--columns",
        "at,current,blocked",
        *options,
        *given,
        "-o",
        model,
    )
    events = [*map(json.loads, run("replay", model, tmp_path / "later").splitlines())]
    assert ([event["type"] for event in events], events[1]["time"]) == (["belief-update"] * 20, second)
    assert json.loads(run("backtest", model, tmp_path / "history", "--format", "json"))["rows"] == len(rows)
