"""`backtest` with no label, with known episodes, and with a label that the model never saw."""

import json

import pytest
from click.testing import CliRunner

from stream.cli import main
from tests.normal.plants import altered, plant


def invoke(*arguments):
    return CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)


def figures(*arguments):
    result = invoke("backtest", *arguments, "--format", "json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def caught(found):
    judged = {each["name"]: each["against_truth"] for each in found["recorded"]["alerts"] if each["against_truth"]}
    return {name: (each["caught"], each["episodes"], each["false_pages"]) for name, each in judged.items()}


@pytest.fixture
def later():
    """The process is upset from 01:00 to 01:30, and one sensor is off from 03:00 to 03:30."""
    return altered(altered(plant(4, 260), slice(60, 90), a=3, b=-3, c=4, e=-3), slice(180, 210), d=5)


@pytest.fixture
def arguments(folder, tmp_path, later):
    later.to_csv(tmp_path / "later.csv")
    return folder / "model.yaml", tmp_path / "later.csv"


def test_with_no_label_it_lists_the_pages_that_replay_sends(arguments):
    events = map(json.loads, invoke("replay", *arguments).stdout.splitlines())
    sent = [(each["name"], each["time"], each["message"]) for each in events if each.get("status") == "firing"]
    found = figures(*arguments)
    assert [(each["alert"], each["start"], each["message"]) for each in found["pages"]] == sent
    assert [name for name, _, _ in sent] == ["abnormal", "sensor-broken"]
    assert found["alerts"][0]["pages_a_week"] == pytest.approx(7 * 24 * 60 / 259)
    assert found["alerts"][0]["firing"] == pytest.approx(found["pages"][0]["seconds"] / 259 / 60)


def test_a_subject_stays_text_in_the_report(arguments, tmp_path, later):
    later.assign(subject="<b>7").to_csv(arguments[1])
    assert "<b>7: abnormal is firing" in invoke("backtest", *arguments, "-o", tmp_path / "report.html").stdout
    assert "&lt;b&gt;7: abnormal is firing" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    "table",
    [
        "start,end\n2027-01-01T01:00Z,2027-01-01T01:29Z\n2027-01-01T03:00Z,2027-01-01T03:29Z\n",
        "Note;From;To\nb;2027-01-01 03:00;2027-01-01 03:29\n;;\na;2027-01-01 01:00;2027-01-01 01:29\n"
        "within a;2027-01-01 01:10;2027-01-01 01:15\n",
        "start,end\n2027-01-01T01:00Z,2027-01-01T01:29Z\n2027-01-01T03:00Z,\n",
    ],
)
def test_known_episodes(arguments, tmp_path, table):
    (tmp_path / "episodes.csv").write_text(table)
    found = figures(*arguments, "--outcomes", tmp_path / "episodes.csv")
    assert caught(found) == {"abnormal": (1, 2, 0), "(any alert)": (2, 2, 0)}
    assert found["labelled_rows"] == 260
    assert found["recorded"]["maintained"]["states"]["abnormal"]["rows"] == (110 if table.endswith(",\n") else 60)


def test_an_episode_that_ends_before_it_starts_is_refused(arguments, tmp_path):
    (tmp_path / "episodes.csv").write_text("start,end\n2027-01-01T01:00Z,2027-01-01T00:30Z\n")
    result = invoke("backtest", *arguments, "--outcomes", tmp_path / "episodes.csv")
    assert result.exit_code == 2 and "episodes.csv:2" in result.output


@pytest.mark.parametrize(("calm", "trouble"), [(0, 1), (0.0, 7.0), ("OK", "leak"), (False, True)])
def test_a_label_of_any_name(arguments, later, calm, trouble):
    later.assign(anomaly=[trouble if 60 <= row < 90 else calm for row in range(260)]).to_csv(arguments[1])
    assert caught(figures(*arguments, "--target", "anomaly")) == {"abnormal": (1, 1, 0), "(any alert)": (1, 1, 1)}


def test_any_model_with_alerts_can_be_tried_with_no_label():
    found = figures("examples/intrusion/model.yaml", "examples/intrusion/reports.jsonl", "--no-label")
    assert ("isolate", "web-3") in [(each["alert"], each["subject"]) for each in found["pages"]]
