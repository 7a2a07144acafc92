import json

import numpy as np
import pandas as pd
import pytest

from stream.learn.refit import read_structure, refit
from stream.logs.history import read_history
from stream.model import load_model
from stream.model.formats import write_bif
from tests.learn.learning import learn, run
from tests.shared import ROOT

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


KILN = """\
variables:
  Burner: {states: [ok, fouled, out]}
  Fuel: {mean: 0, sd: 1}  # litres
  Heat:
    parents: [Fuel, Burner]
    mean: 7  # degrees
    slopes: {Fuel: 1}
    sd: 3
    missing: [-9999]
"""


def kiln(rows=2000):
    random = np.random.default_rng(0)
    fouled, fuel = random.random(rows) < 0.3, random.normal(40, 5, rows)
    heat = np.where(fouled, 60 + 15 * fuel, 100 + 20 * fuel) + random.normal(0, np.where(fouled, 4, 2))
    return pd.DataFrame({"Burner": np.where(fouled, "fouled", "ok"), "Fuel": fuel, "Heat": heat})


def refitted(folder, text, frame, output="model.yaml"):
    (folder / "given.yaml").write_text(text)
    return learn(folder, frame, "Burner", "--model", folder / "given.yaml", output=output)


def test_numbers_are_fitted_by_least_squares(tmp_path):
    frame = kiln()
    frame.loc[:9, "Heat"], frame.loc[10:19, "Fuel"] = -9999, np.nan
    model, said = refitted(tmp_path, KILN, frame)
    fuel, heat = model.numbers["Fuel"].gaussian, model.numbers["Heat"].gaussian
    assert [fuel.mean, fuel.sd] == pytest.approx([frame["Fuel"].mean(), frame["Fuel"].std()], rel=1e-3)
    for state, name in enumerate(["ok", "fouled"]):
        rows = frame[(frame.index >= 20) & (frame["Burner"] == name)]
        assert [heat.slopes["Fuel"][state], heat.mean[state]] == pytest.approx(
            np.polyfit(rows["Fuel"], rows["Heat"], 1), rel=1e-4
        )
    assert heat.sd[:2] == pytest.approx([2, 4], rel=0.1)
    assert (heat.mean[2], heat.slopes["Fuel"][2], heat.sd[2]) == (7, 1, 3)
    assert "Heat where history has too few rows for some states" in said
    assert "Heat: fitted to 1,980 rows" in said
    assert all(typed in (tmp_path / "model.yaml").read_text() for typed in ("# litres", "# degrees", "[-9999]"))


@pytest.mark.parametrize("unit", [1e-15, 1e18])
def test_the_unit_of_a_number_does_not_matter(tmp_path, unit):
    frame = kiln()
    heat = refitted(tmp_path, KILN, frame.assign(Heat=frame["Heat"] * unit))[0].numbers["Heat"].gaussian
    assert heat.slopes["Fuel"][:2] / unit == pytest.approx([20, 15], rel=0.01)
    assert heat.sd[:2] / unit == pytest.approx([2, 4], rel=0.1)


def test_a_number_that_never_moved_keeps_its_sd_and_its_slope(tmp_path):
    model, _ = refitted(tmp_path, KILN, kiln().assign(Fuel=40.1))
    assert (model.numbers["Fuel"].gaussian.mean, model.numbers["Fuel"].gaussian.sd) == (40.1, 1)
    assert model.numbers["Heat"].gaussian.slopes["Fuel"].tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("fuel", "more", "why"),
    [
        ("{previous: Heat, mean: 0, sd: 1}", "step: 1s", "summary of earlier readings"),
        ("{counter: true, mean: 0, sd: 1}", "step: 1s", "a counter or an angle"),
        ("{angle: 360, mean: 0, sd: 1}", "", "a counter or an angle"),
        ("{mean: 0, sd: 1}", "noise: [{of: [Fuel, Heat], correlations: [[0.5]]}]", "correlations or tails"),
        ("{mean: 0, sd: 1}", "noise: [{of: [Fuel, Heat], tails: 5}]", "correlations or tails"),
    ],
)
def test_numbers_that_least_squares_would_get_wrong_are_kept(tmp_path, fuel, more, why):
    text = KILN.replace("{mean: 0, sd: 1}", fuel) + more
    _, said = refitted(tmp_path, text, kiln().drop(columns=["Fuel"] if "previous" in fuel else []))
    assert text[text.index("  Fuel:") :] in (tmp_path / "model.yaml").read_text()
    assert "Kept the mean and sd of Fuel, Heat" in said
    assert why in said


def test_a_weight_alone_does_not_stop_a_number_being_fitted(tmp_path):
    assert "Heat: fitted" in refitted(tmp_path, KILN + "noise: [{of: [Heat], weight: 0.5}]", kiln())[1]


def test_a_file_of_correlations_is_found_from_another_folder(tmp_path):
    (tmp_path / "kiln.correlations").write_text("[[0.5]]")
    text = KILN + "noise:\n  - of: [Fuel, Heat]\n    correlations: kiln.correlations  # measured\n"
    model, _ = refitted(tmp_path, text, kiln(), output="new/model.yaml")
    assert model.clusters[0].covariances[0, 0, 1] == pytest.approx(2.5)
    structure = read_structure(tmp_path / "given.yaml", "Burner")
    history = read_history([tmp_path / "history.csv"], model=structure.model, target="Burner")
    for folder, name in ((tmp_path, "kiln.correlations"), (tmp_path / "new", '"../kiln.correlations"')):
        assert f"correlations: {name}  # measured" in refit(structure, history, "", folder).text


def test_a_learned_model_of_numbers_is_to_be_learned_again(tmp_path):
    history = ROOT / "examples" / "pump" / "history.csv"
    assert run(history, "--target", "blocked", "-o", tmp_path / "pump.yaml").exit_code == 0
    result = run(history, "--model", tmp_path / "pump.yaml", "-o", tmp_path / "new.yaml")
    assert result.exit_code == 2
    assert "learn it again without --model" in result.output


def test_a_network_file_with_numbers_is_refused(tmp_path):
    (tmp_path / "kiln.net").write_text(
        'net {}\nnode Burner { states = ("ok" "fouled"); }\ncontinuous node Fuel {}\n'
        "potential (Burner) { data = (0.5 0.5); }\npotential (Fuel) { data = normal (0, 1); }\n"
    )
    kiln().to_csv(tmp_path / "h.csv", index=False)
    result = run(tmp_path / "h.csv", "--target", "Burner", "--model", tmp_path / "kiln.net", "-o", tmp_path / "m.yaml")
    assert result.exit_code == 2
    assert "cannot hold the numbers Fuel" in result.output
