import json

import pandas as pd
import pytest

from stream.model import load_model
from stream.model.formats import write_bif
from tests.learn.learning import learn, run

HISTORY = pd.DataFrame(
    [("yes", 80, "True")] * 300 + [("yes", 30, "True")] * 100 + [("no", 30, "False")] * 600,
    columns=["game", "Noise", "Gate"],
)
STRUCTURE = """\
# Is the game on?
variables:
  Game: {states: [yes, no]}   # the question
  Noise:
    states: [low, high]
    bins: [50]  # decibels
    parents: [Game]
    table:
      yes: [0.5, 0.5]
      no: [0.5, 0.5]

  # The gate is new.
  Gate:
    states: [True, False]
    parents: [Game]  # for now
  Crowd: {states: [007, none]}
  Rain: {states: [wet, dry], table: [0.25, 0.75]}

# Tell the office.
alerts: [{name: on, variable: Game, state: yes, above: 0.8}]
"""


def assert_fitted(model):
    assert model.target == "Game"
    assert model.variables["Game"].table == pytest.approx([0.4, 0.6], abs=0.005)
    assert model.variables["Noise"].table.ravel() == pytest.approx([0.25, 0.75, 1, 0], abs=0.005)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_the_tables_change(tmp_path, newline):
    (tmp_path / "given.yaml").write_text(STRUCTURE, newline=newline)
    model, said = learn(tmp_path, HISTORY, "Game", "--model", tmp_path / "given.yaml")
    assert_fitted(model)
    assert model.variables["Gate"].table[0, 0] > 0.99
    assert "Kept the tables of Rain." in said
    written = (tmp_path / "model.yaml").read_bytes().decode()
    lost = [line for line in STRUCTURE.splitlines() if line not in written.split(newline)]
    assert lost == ["  Game: {states: [yes, no]}   # the question", "      yes: [0.5, 0.5]", "      no: [0.5, 0.5]"]
    assert "# the question" in written


def test_json_stays_json(tmp_path):
    noise = {"states": ["low", "high"], "bins": [50], "parents": ["Game"]}
    variables = {"Game": {"states": ["yes", "no"], "table": [0.5, 0.5]}, "Noise": noise}
    (tmp_path / "given.json").write_text(json.dumps({"variables": variables}, indent=1))
    assert_fitted(learn(tmp_path, HISTORY, "Game", "--model", tmp_path / "given.json", output="new.json")[0])
    assert json.loads((tmp_path / "new.json").read_text())["target"] == "Game"


def test_a_network_file_is_fitted_into_a_new_one(tmp_path):
    (tmp_path / "whole.yaml").write_text(
        "variables:\n  Game: {states: [yes, no], table: [0.5, 0.5]}\n"
        "  Noise: {states: [low, high], parents: [Game], table: {'*': [0.5, 0.5]}}\n"
    )
    (tmp_path / "net.bif").write_text(bif := write_bif(load_model(tmp_path / "whole.yaml").network.values(), "net"))
    (tmp_path / "given.yaml").write_text("network: net.bif\nvariables: {Noise: {bins: [50]}}\n")
    assert_fitted(learn(tmp_path, HISTORY, "Game", "--model", tmp_path / "given.yaml")[0])
    worded = HISTORY.assign(Noise=HISTORY["Noise"].map({30: "low", 80: "high"}))
    assert_fitted(learn(tmp_path, worded, "Game", "--model", tmp_path / "net.bif")[0])
    result = run(
        tmp_path / "history.csv", "--target", "Game", "--model", tmp_path / "net.bif", "-o", tmp_path / "net.yaml"
    )
    assert (result.exit_code, (tmp_path / "net.bif").read_text()) == (2, bif)


@pytest.mark.parametrize(
    ("old", "new", "output", "message"),
    [
        ("", "", "given.yaml", "one of the inputs"),
        ("# Is the game on?", "network: gone.bif", "new.yaml", "given.yaml:1: There is no network file"),
        ("    bins: [50]", "", "new.yaml", "no state '30'"),
        ("  Gate:", "  Turnstile:", "new.yaml", "Turnstile has no table"),
        ("    table:", "    table: &shared", "new.yaml", "given.yaml:8: learn cannot edit"),
    ],
)
def test_what_cannot_be_fitted_is_refused(tmp_path, old, new, output, message):
    (given := tmp_path / "given.yaml").write_text(text := STRUCTURE.replace(old, new))
    HISTORY.to_csv(tmp_path / "h.csv", index=False)
    result = run(tmp_path / "h.csv", "--target", "Game", "--model", given, "-o", tmp_path / output)
    assert (result.exit_code, given.read_text()) == (2, text)
    assert message in result.output


def test_a_log_is_refused_as_the_model(tmp_path):
    HISTORY.to_csv(log := tmp_path / "h.csv", index=False)
    result = run(log, "--target", "Game", "--model", log, "-o", tmp_path / "new.yaml")
    assert result.exit_code == 2
    assert "This is a log, where a model is wanted." in result.output
