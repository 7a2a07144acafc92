"""The commands and the HTTP API know numbers."""

import json
from pathlib import Path

from click.testing import CliRunner

from stream.cli import main
from tests.http.service import on_file

KILN = Path(__file__).with_name("kiln.yaml")


def run(*arguments):
    done = CliRunner().invoke(main, [*map(str, arguments)])
    assert done.exit_code == 0, done.output
    return " ".join(done.output.split())


def test_check_counts_numbers_and_clusters():
    output = run("check", KILN)
    assert "numbers 3 in 2 clusters, with 1 summary of earlier readings: Fuel, Heat" in output
    assert "outside" not in output
    assert "parents of" not in output


def test_export_says_that_numbers_are_left_out(tmp_path):
    (tmp_path / "m.yaml").write_text(
        "variables: {A: {states: [a, b], table: [1, 0]}, X: {parents: [A], mean: 0, sd: 1}}"
    )
    assert run("export", tmp_path / "m.yaml").endswith("left out: the numeric variables X.")


def test_the_table_gives_estimates_and_surprises_in_their_own_units(tmp_path):
    reports = [{"time": 0, "readings": {"Fuel": 42}}, {"time": 1, "readings": {"Heat": 1040}}]
    (tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, reports)))
    output = run("replay", KILN, tmp_path / "log.jsonl", "--format", "table")
    assert "Burner=ok 0.95 Heat=938±13" in output
    assert "Heat=1040 Heat is 101.9 above the expected 938±13" in output


def test_the_graph_and_the_beliefs(tmp_path):
    with on_file(tmp_path, model=KILN) as service:
        service.post({"readings": {"Fuel": 42}})
        nodes = {node["name"]: node for node in service.get("/models/kiln")["nodes"]}
        beliefs = service.get("/beliefs/kiln")
        assert "Burner" in service.get("/beliefs/kiln?ahead=2h")["probabilities"]
    assert [*nodes] == ["Burner", *beliefs["estimates"]] == ["Burner", "Fuel", "Heat", "<b>Draught</b>"]
    assert [nodes["Fuel"][key] for key in ("kind", "parents", "previous")] == ["number", [], ["Fuel"]]
    assert beliefs["estimates"]["Fuel"] == {"mean": 42, "sd": 0}
    assert beliefs["expected"]["Fuel"]["mean"] == 40
    assert beliefs["estimates"]["Heat"] == beliefs["expected"]["Heat"]
