"""What holds of every model, run on random ones that use rules, constraints, time, health and alerts together."""

from random import Random

import pytest

from stream.assess import Arrival, Assessor, summarise
from stream.assess.revision import method
from stream.messages.times import SECOND
from stream.model import parse_model
from tests.core import brute_force as oracle

each_seed = pytest.mark.parametrize("seed", range(25))


def random_case(seed):
    random = Random(seed)
    model = oracle.random_model(random, 2, 0.25, limits={"distance": 0.6}, watch=["V0", "V2", "Sign"])
    model["variables"]["Sign"] = {"states": ["s0", "s1"]}
    model["tokens"] = {"holds": 0.7}
    model["defaults"]["holds"] = "yes"
    model["rules"] = [{"if": {"Sign": "s0", "holds": "yes"}, "then": {"V2": "s0"}, "validity": 0.9}]
    model["constraints"] = [{"variable": "V2", "state": "s1", "at_least": 0.05}]
    model["sources"]["b"] = {"ttl": "6s"}
    model["alerts"] = [
        {"name": "high", "variable": "V0", "state": "s0", "above": 0.5, "clear_below": 0.3, "for": "2s"},
        {"name": "broken", "health": "b"},
    ]
    if seed % 2:
        model["sources"]["a"] = {"health": {"outvoted_after": 2}}
        model["publish"], model["close_after"] = {"change": 0.05, "every": "7s"}, "20s"
    feed = list(oracle.random_feed(random, model, 50, 0.4))
    for report in feed[30:]:
        report["time"] += 25
    for n in random.sample(range(50), 5):
        feed[n] = {name: feed[n][name] for name in ("id", "time", "source", "variable")} | {"state": "unavailable"}
    for n in random.sample(range(50), 4):
        pinned = random.choice([{"variable": "V1"}, {"variable": "V2", "source": "a"}])
        level = random.choice(["auto", "ignored" if "source" in pinned else "reversed"])
        feed[n] = {"id": f"r{n}", "time": feed[n]["time"], "level": level} | pinned
    return parse_model(oracle.text(model)), feed


def events_of(assessor, feed):
    return [event for report in feed for event in assessor.post(report, report["id"])]


@each_seed
def test_saving_and_restoring_changes_nothing(seed):
    model, feed = random_case(seed)
    assessor, events = Assessor(model), []
    for report in feed:
        events += assessor.post(report, report["id"])
        for pir in assessor.take_changed():
            stored, status = assessor.save(pir), assessor.status(pir)
            assert summarise(pir, stored) == assessor.summary(pir)
            assert assessor.restore(pir, stored) == []
            assert (assessor.save(pir), assessor.status(pir)) == (stored, status)
    assert events == events_of(Assessor(model), feed)


@each_seed
def test_a_full_cache_changes_nothing(seed):
    model, feed = random_case(seed)
    feed = [report | {"pir": f"model/{n % 2}"} for n, report in enumerate(feed)]
    assert events_of(Assessor(model, cache_bytes=0), feed) == events_of(Assessor(model), feed)


@each_seed
def test_a_rejection_leaves_no_trace(seed):
    model, feed = random_case(seed)
    assessor, accepted, events = Assessor(model), [], []
    for report in feed:
        before = [assessor.save(pir) for pir in assessor.pirs]
        step = assessor.post(report, report["id"])
        if step and step[0]["type"] == "rejected-report":
            assert [assessor.save(pir) for pir in assessor.pirs] == before
        else:
            accepted.append(report)
            events += step
            assert [event["reason"] for event in assessor.post(report, "again")] == ["duplicate"]
    assert events == events_of(Assessor(model), accepted)


@each_seed
def test_delivering_reports_again_changes_nothing(seed):
    model, feed = random_case(seed)
    random, assessor, events = Random(seed), Assessor(model), []
    accepted = []
    for report in feed:
        events += (step := assessor.post(report, report["id"]))
        accepted += [] if step and step[0]["type"] == "rejected-report" else [report]
        for again in random.sample(accepted, min(3, len(accepted))):
            assert [event.get("reason") for event in assessor.post(again)] in (["duplicate"], ["stale"])
    assert events == events_of(Assessor(model), feed)


@each_seed
def test_losing_sensors_never_resolves_an_alert(seed):
    random = Random(seed)
    model = oracle.random_model(random, 2, 0.25, sources={"*": {"ttl": "4s"}})
    model["alerts"] = [{"name": name, "variable": name, "state": "s0", "above": 0.6} for name in model["variables"]]
    assessor = Assessor(parse_model(oracle.text(model)))
    feed = list(oracle.random_feed(random, model, 30))
    before = assessor.status(events_of(assessor, feed)[0]["pir"])
    lost = [
        {"id": "x", "time": feed[-1]["time"], "state": "unknown"}
        | {"source": each["source"], "variable": each["variable"]}
        for each in before["standing"][::2]
    ]
    events = events_of(assessor, lost) + assessor.advance("model", (oracle.START + 100) * SECOND)
    assert not assessor.status("model")["standing"]
    assert not [event for event in events if event["type"] == "alert" and event["name"] in before["firing"]]


@each_seed
def test_a_live_service_and_a_replay_agree(seed):
    model, feed = random_case(seed)
    live, events = Assessor(model, lateness=0), []
    for report in feed:
        now = report["time"] * SECOND + 86400 * SECOND
        events += live.tick(now - 1)
        events += live.post(report, report["id"], Arrival(now))
    expected = events_of(Assessor(model), feed)
    assert [event for event in events if event["sequence"]] == [event for event in expected if event["sequence"]]


@each_seed
def test_events_count_up_and_tell_every_change(seed):
    model, feed = random_case(seed)
    events = [event for event in events_of(Assessor(model), feed) if event["type"] != "rejected-report"]
    assert [event["sequence"] for event in events] == list(range(1, len(events) + 1))
    assert [event["time"] for event in events] == sorted(event["time"] for event in events)
    levels = {}
    for event in events:
        for change in event.get("changes", ()):
            levels[change["source"], change["variable"]] = change["to"]
        if event["type"] == "belief-update":
            levels = {} if event["cause"] == "close" else levels
            moved = {key: level for key, level in levels.items() if level not in ("held", "trusted")}
            assert oracle.levels_in(event) == moved


@each_seed
def test_posting_then_retracting_changes_nothing(seed):
    random = Random(seed)
    model = oracle.random_model(random)
    assessor = Assessor(parse_model(oracle.text(model)))
    before = events_of(assessor, oracle.random_feed(random, model, 10))[-1]
    channel = {"time": oracle.START + 10, "source": "new", "variable": "V0"}
    assessor.post(channel | {"state": "s0", "confidence": 0.9})
    (after,) = assessor.post(channel | {"retract": True})
    assert (after["probabilities"], after["conflict"]) == (before["probabilities"], before["conflict"])


def test_putting_off_the_search_for_an_unmet_constraint_changes_nothing(monkeypatch):
    def all_events():
        put_off = 0
        for seed in range(40):
            random = Random(seed)
            model = oracle.random_model(random, 3, random.choice([0, 0.1]))
            model["constraints"] = [{"variable": "V3", "state": "s0", "at_least": random.choice([0.8, 0.99])}]
            model["sources"]["b"] = {"ttl": "9s"}
            assessor = Assessor(parse_model(oracle.text(model)))
            for report in oracle.random_feed(random, model, 40, 0.1):
                events.append(assessor.post(report))
                put_off += any(pir.state.levels.slack for pir in assessor._pirs.values())
        return put_off

    events = []
    assert all_events() > 400
    monkeypatch.setattr(method, "shortfall", lambda best, needed: 0)
    with_slack, events = events, []
    assert all_events() == 0
    assert events == with_slack
