"""A source's standing across all the PIRs of a model, and overrides for many of them."""

import json
import subprocess
from collections import Counter
from operator import itemgetter

import pytest
from click.testing import CliRunner

from stream.assess import Arrival, Assessor, assessor
from stream.cli import main
from stream.messages.times import SECOND
from stream.model import load_model
from tests.http.service import COMMAND, on_file
from tests.sources.strait import HOUR, START, fleet_alerts, innocents_alerting, looks, says_yes, strait


@pytest.fixture
def write(tmp_path):
    def write(model=None):
        (tmp_path / "vessel.json").write_text(json.dumps(model or strait()))
        return tmp_path / "vessel.json"

    return write


@pytest.fixture
def fleet(write):
    return Assessor(load_model(write()))


def posted(fleet, reports):
    return [event for report in reports for event in fleet.post(report)]


def ignored(fleet, pir):
    return [each["source"] for each in fleet.status(pir)["revised"] if each["level"] == "ignored"]


def cli(*arguments):
    done = CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


@pytest.mark.parametrize("steps", [False, True])
def test_a_broken_radar_is_set_aside_on_all_with_one_alert_and_returns(write, steps):
    fleet, log = Assessor(load_model(write(strait(steps)))), [*looks(7, radar=says_yes(2, 4))]
    during = posted(fleet, log[: 5 * 600])
    (alert,) = [each for each in during if each["type"] == "alert" and each["name"] == "broken"]
    assert (alert["pir"], alert["source"], alert["status"]) == ("vessel/", "radar", "firing")
    before = during[: during.index(alert)]
    assert sum(each["type"] == "belief-update" and each["cause"] == "report" for each in before) < 3 * (400 + 200)
    assert all(ignored(fleet, pir) == ["radar"] for pir in fleet.pirs)
    assert len(innocents_alerting(during)) <= 2
    after = posted(fleet, log[5 * 600 :])
    assert [each["status"] for each in fleet_alerts(after)] == ["resolved"]
    assert not any(ignored(fleet, pir) for pir in fleet.pirs)
    # No report from the fault counts again, even for a moment.
    raised = [each for each in after if each.get("status") == "firing" and int(each["pir"][7:]) >= 20]
    assert len(raised) <= 3


@pytest.mark.parametrize("by_sweep", [False, True])
@pytest.mark.parametrize("smugglers", [0, 100, 200])
def test_a_real_event_across_the_fleet_is_blamed_on_nobody(fleet, smugglers, by_sweep):
    log = looks(7, 100, smugglers=lambda hour: smugglers if 2 <= hour <= 4 else 20, by_sweep=by_sweep)
    assert not fleet_alerts(posted(fleet, log))


def test_an_alert_that_rests_on_a_report_from_before_the_fault_is_not_cleared(fleet):
    sensors = (("radar", "Radar"), ("patrol", "Sighting"))
    posted(fleet, ({"pir": "vessel/x", "time": START, "source": s, "variable": v, "state": "yes"} for s, v in sensors))
    assert fleet_alerts(posted(fleet, looks(2, radar=says_yes(1, 1))))
    assert (ignored(fleet, "vessel/x"), fleet.status("vessel/x")["no_data"]) == (["radar"], ["smuggler"])


def test_restarts_change_no_event(fleet):
    other, stored = fleet.blank(), {}
    for number, report in enumerate(looks(4, radar=says_yes(1, 2))):
        assert sorted(other.post(report), key=itemgetter("id")) == sorted(fleet.post(report), key=itemgetter("id"))
        if number % 97 == 0:
            stored |= {name: other.save(name) for name in other.take_changed()}
            other = other.blank()
            assert not [event for name, state in stored.items() for event in other.restore(name, state)]
    assert json.loads(stored["vessel/"])["sequence"] == 2


def test_a_model_that_no_longer_checks_the_source_lets_it_return(fleet, write):
    posted(fleet, looks(1, radar=says_yes(0, 0)))
    changed = Assessor(load_model(write(strait() | {"sources": {}})))
    events = [event for name in fleet.take_changed() for event in changed.restore(name, fleet.save(name))]
    assert [(each["status"], each["cause"]) for each in fleet_alerts(events)] == [("resolved", "model")]
    assert not any(ignored(changed, pir) for pir in changed.pirs)


def radar(pir, time, **fields):
    return {"pir": f"vessel/{pir}", "time": START + time, "source": "radar", "variable": "Radar"} | (
        fields or {"state": "yes"}
    )


def test_an_override_with_a_pattern_holds_for_present_and_future_pirs_that_match(fleet):
    posted(fleet, [radar("n-1", 0), radar("s-1", 0)])
    events = fleet.post(radar("n-*", 10, level="ignored", id="mine"))
    assert [(each["type"], each["pir"], each["report"]) for each in events] == [
        ("revised-default", "vessel/n-1", "mine"),
        ("belief-update", "vessel/n-1", "mine"),
    ]
    assert {
        each["probabilities"]["Smuggler"]["yes"] for each in fleet.post(radar("n-2", 20)) if "readings" in each
    } == {0.1}
    assert {pir: ignored(fleet, pir) for pir in fleet.pirs} == {
        "vessel/n-1": ["radar"],
        "vessel/s-1": [],
        "vessel/n-2": ["radar"],
    }
    posted(fleet, [{"pir": "vessel/n-1", "time": START + 30, "close": True}, radar("n-1", 40)])
    assert ignored(fleet, "vessel/n-1") == ["radar"]


def test_the_latest_override_stands_whether_it_is_for_one_pir_or_for_all(fleet):
    posted(
        fleet, [radar(1, 0), radar("*", 10, level="ignored"), radar(1, 20, level="auto"), radar(1, 30), radar(2, 30)]
    )
    assert (ignored(fleet, "vessel/1"), ignored(fleet, "vessel/2")) == ([], ["radar"])
    fleet.post(radar("*", 40, level="ignored"))
    assert ignored(fleet, "vessel/1") == ["radar"]
    assert [each["reason"] for each in fleet.post(radar("*", 35, level="auto"))] == ["stale"]
    posted(fleet, [radar("*", 50, level="auto"), radar(3, 60)])
    assert not any(ignored(fleet, pir) for pir in fleet.pirs)


def test_a_rejected_report_creates_no_pir_by_way_of_an_override(fleet):
    fleet.post(radar("*", 0, level="ignored"))
    assert [each["reason"] for each in fleet.post({"pir": "vessel/1", "time": START, "retracts": "x"})] == [
        "unknown-report"
    ]
    assert not fleet.pirs


def test_live_it_reaches_so_many_pirs_at_a_time_and_any_that_reports_at_once(fleet, monkeypatch):
    monkeypatch.setattr(assessor, "OBEYING_AT_ONCE", 10)
    now = Arrival((START + HOUR) * SECOND)
    for pir in range(35):
        fleet.post(radar(pir, 0), arrival=now)
    order = {"pir": "vessel/*", "source": "radar", "variable": "Radar", "level": "ignored"}
    assert len({each["pir"] for each in fleet.post(order, arrival=now)}) == 10
    assert fleet.post(radar(34, 5), arrival=now)[-1]["probabilities"]["Smuggler"]["yes"] == 0.1
    assert [len({each["pir"] for each in fleet.tick(now.now)}) for _ in range(4)] == [10, 10, 4, 0]
    assert fleet.status("vessel/20")["time"] == fleet.status("vessel/0")["time"] == "2027-01-15T08:00:00Z"


def test_replay_explain_and_backtest_agree(write, tmp_path):
    (log := tmp_path / "log.jsonl").write_text(
        "".join(json.dumps(each) + "\n" for each in looks(2, radar=says_yes(1, 1)))
    )
    assert len(fleet_alerts([*map(json.loads, cli("replay", write(), log).splitlines())])) == 1
    explained = json.loads(cli("explain", write(), log, "--pir", "vessel/77", "--json"))
    assert (explained["pir"], [each["source"] for each in explained["revised"]]) == ("vessel/77", ["radar"])
    assert "set aside on every PIR" in cli("backtest", write(), log, "--no-label")
    (tmp_path / "truth.csv").write_text(
        "pir,Smuggler\n" + "".join(f"{n},{'yes' if n < 20 else 'no'}\n" for n in range(200))
    )
    scored = json.loads(cli("backtest", write(), log, "--outcomes", tmp_path / "truth.csv", "--format", "json"))
    assert scored["recorded"]["alerts"][1]["pages"] == 1


def test_overrides_that_are_weeks_apart_in_a_pipe_each_take_effect_in_their_place(write):
    days = [radar(1, day * 24 * HOUR) for day in range(20)]
    log = [radar("*", 0, level="ignored"), *days[:15], radar("*", 14 * 24 * HOUR + 1, level="auto"), *days[15:]]
    piped = "".join(json.dumps(each) + "\n" for each in log)
    done = subprocess.run([COMMAND, "replay", write(), "-"], input=piped, capture_output=True, text=True, check=True)
    updates = [each for each in map(json.loads, done.stdout.splitlines()) if each.get("cause") == "report"]
    assert [bool(each["revised"]) for each in updates] == [True] * 15 + [False] * 5


def test_a_service_gives_each_sources_record_and_keeps_it_and_its_overrides(write, tmp_path):
    log = [each | {"time": each["time"] - 100 * 24 * HOUR} for each in looks(3, radar=says_yes(2, 2))]
    with on_file(tmp_path, model=write()) as service:
        service.post(log)
        service.post({"source": "ais", "variable": "Gap", "level": "ignored"}, "/overrides/vessel/*")
        records = {each["source"]: each for each in service.get("/sources")["sources"]}
        assert service.get("/pirs")["total"] == 200
    assert {name: each["reports"] for name, each in records.items()} == Counter(each["source"] for each in log)
    assert records["radar"]["surprising"] > 2.5 * records["radar"]["expected"] and records["radar"]["set_aside_since"]
    assert records["patrol"]["surprising"] == pytest.approx(records["patrol"]["expected"], abs=0.03)
    assert records["ais"]["skew_seconds"] < -HOUR and not records["ais"]["set_aside_since"]
    with on_file(tmp_path, model=write()) as service:
        for each in service.get("/sources")["sources"]:
            assert each.pop("silent_seconds") > records[each["source"]].pop("silent_seconds") >= 0
            assert each == records[each["source"]]
        service.post({"pir": "vessel/new", "source": "radar", "variable": "Radar", "state": "yes"})
        assert {each["source"] for each in service.get("/pirs/vessel/new")["revised"]} == {"radar", "ais"}
    assert "the record of sources, firing broken" in cli("state", "list", "--state", tmp_path / "state.db")
