"""What a learned model must carry with it, so that it is right when it is used with no options."""

import json

import pandas as pd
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
