"""Thousands of health alerts on one PIR."""

import sys
from random import Random

from stream.assess import Assessor
from stream.assess.state import Alerts
from tests.core import cases


def lines_run(work):
    """A measure of cost that does not depend on the machine."""
    count = 0

    def trace(*_):
        nonlocal count
        count += 1
        return trace

    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(None)
    return count


def test_a_report_costs_the_same_however_many_sources_are_dead():
    def cost(dead):
        assessor = cases.assessor(more="sources: {'s*': {ttl: 10s}}\nalerts: [{name: deaf, health: 's*'}]")
        for number in range(dead):
            assessor.post({"time": 0, "source": f"s{number}", "variable": "Noise", "state": "low", "confidence": 0.6})
        report = {"source": "s-live", "variable": "Leak", "state": "no"}
        assessor.post({"time": 20, **report})
        assert len(assessor.firing("pump")) == dead
        assessor.post({"time": 21, **report})
        return lines_run(lambda: assessor.post({"time": 22, **report}))

    assert cost(500) == cost(5)


def test_looking_only_at_the_alerts_that_a_step_touches_changes_no_event(monkeypatch):
    monkeypatch.setattr("stream.assess.admission.MAX_CHANNELS", 6)
    model = cases.model(
        more="sources: {'*': {ttl: 9s, health: true}}\n"
        "alerts: [{name: deaf, health: '*'}, {name: long, health: 's[123]', for: 5s}]"
    )
    chance, reports = Random(0), []
    for time in range(1500):
        said = [{"value": 50}, {"value": chance.random()}, {"state": "unavailable"}, {"retract": True}]
        said += [{"level": "ignored"}, {"level": "auto"}]
        (claim,) = chance.choices(said, [8, 3, 2, 1, 1, 3])
        reports.append({"time": time, "source": f"s{chance.randrange(8)}", "variable": "Noise", **claim})

    def events():
        assessor = Assessor(model)
        return [event for report in reports for event in assessor.post(report)]

    quick = events()
    assert sum(event["type"] == "alert" for event in quick) > 200
    monkeypatch.setattr(Alerts, "note_reviewed", lambda *_: None)
    assert quick == events()
