"""On a live feed, one sensor's clock must not harm the others."""

import pytest

from stream.assess import Arrival, Assessor
from stream.messages.times import SECOND, format_time
from stream.model import parse_model

NOW = 1_800_000_000
MODEL = """
variables:
  Fire: {states: [yes, no], table: [0.01, 0.99]}
  Smoke: {states: [yes, no], parents: [Fire], table: {yes: [0.99, 0.01], no: [0.0001, 0.9999]}}
  Door: {states: [open, shut], table: [0.5, 0.5]}
alerts:
  - {name: fire, variable: Fire, state: yes, above: 0.8, no_data: resolve}
  - {name: silent, health: Smoke}
"""


class Live:
    def __init__(self, sources="{Smoke: {ttl: 30s}}", more=""):
        self.assessor, self.events = Assessor(parse_model(f"{MODEL}sources: {sources}\n{more}")), []

    def post(self, second, variable, skew=0, waited=0, **fields):
        """A report that arrives at this second, and is assessed after it has `waited` in a backlog."""
        state = "yes" if variable == "Smoke" else "shut"
        report = {"id": f"{variable}{second}", "time": NOW + second + skew, "variable": variable, "state": state}
        arrival = Arrival((NOW + second + waited) * SECOND, (NOW + second) * SECOND)
        self.events += (events := self.assessor.post(report | fields, None, arrival))
        for name in self.assessor.take_changed():
            self.assessor.restore(name, self.assessor.save(name))
        return events

    def tick(self, second):
        self.events += self.assessor.tick((NOW + second) * SECOND)

    def told(self):
        """Alerts and rejections."""
        return [
            each.get("reason") or (each["name"], each["status"], each["time"])
            for each in self.events
            if each["type"] != "belief-update"
        ]


def at(second):
    return format_time((NOW + second) * SECOND)


@pytest.mark.parametrize("waited", [0, 86400])
def test_a_fast_clock_expires_nothing_and_its_reports_count(waited):
    live = Live()
    for second in range(0, 100, 10):
        live.post(second, "Smoke", waited=waited)
        live.post(second + 1, "Door", skew=60, waited=waited)
    assert live.told() == [("fire", "firing", at(0))]
    status = live.assessor.status("model")
    assert (status["time"], status["probabilities"]["Door"]["shut"]) == (at(91), 1)
    assert status["skews"] == [{"source": "Smoke", "seconds": 0}, {"source": "Door", "seconds": 60}]


def test_a_fast_sensor_that_dies_expires_on_time():
    live = Live()
    live.post(0, "Smoke", skew=200)
    live.tick(36)
    assert ("silent", "firing", at(30)) in live.told()


def test_a_fast_sensors_repeats_are_known_and_its_clock_can_be_put_right():
    live = Live()
    live.post(0, "Door", skew=60)
    live.post(1, "Door", skew=60)
    live.post(2, "Door", skew=59, id="Door1")
    live.post(3, "Door", skew=57, id="Door0")
    live.post(4, "Door")
    assert live.told() == ["duplicate", "stale"]


@pytest.mark.parametrize("skew", [-7200, -60, -NOW])
@pytest.mark.parametrize("ttl", [30, 9000])
def test_a_slow_clock_does_not_keep_a_dead_sensor_alive(skew, ttl):
    live = Live(f"{{Smoke: {{ttl: {ttl}}}}}")
    live.post(0, "Door", skew)
    live.post(1, "Smoke")
    for second in range(2, ttl + 20, ttl // 15):
        live.post(second, "Door", skew)
        live.tick(second)
        assert (("silent", "firing", at(1 + ttl)) in live.told()) == (second > ttl + 6)
    live.tick(ttl + 7)
    assert ("silent", "firing", at(1 + ttl)) in live.told()


def test_a_clock_that_has_stopped_does_not_stop_the_pirs():
    live = Live()
    live.post(0, "Smoke")
    for second in range(1, 40):
        live.post(second, "Door", -second)
        live.tick(second)
    assert ("silent", "firing", at(30)) in live.told()


def test_a_slow_clock_still_keeps_the_pir_open():
    live = Live("{}", "close_after: 1m")
    live.post(0, "Smoke")
    for second in range(1, 200, 10):
        live.post(second, "Door", -7200)
        live.tick(second)
    assert not live.assessor.summary("model")["closed"]
    live.tick(260)
    assert live.assessor.summary("model")["closed"]


def test_a_whole_feed_that_falls_behind_expires_nothing():
    live = Live()
    for second in range(0, 600, 4):
        for variable in ("Door", "Smoke"):
            live.post(second, variable, -second * 3 // 4)
        live.tick(second + 3)
    assert live.told() == [("fire", "firing", at(0))]


def test_in_a_backlog_a_report_is_judged_by_its_records_timestamp():
    live = Live()
    live.post(0, "Smoke", waited=86400)
    (rejected,) = live.post(1, "Smoke", skew=7200, waited=86400)
    for second in range(2, 20):
        live.post(second, "Smoke", waited=86400)
    assert live.told() == [("fire", "firing", at(0)), "future"]
    assert "time: arrival" in rejected["message"]


@pytest.mark.parametrize("skew", [-NOW, -7200, 7200, 10**9])
def test_a_model_can_take_a_sources_time_from_its_arrival(skew):
    live = Live("{Smoke: {ttl: 30s, time: arrival}}")
    live.post(0, "Door")
    live.post(1, "Smoke", skew)
    live.tick(40)
    live.post(41, "Smoke", skew - 40, id="Smoke1")
    assert live.told() == [
        ("fire", "firing", at(1)),
        ("fire", "resolved", at(31)),
        ("silent", "firing", at(31)),
        "duplicate",
    ]
    assert {"source": "Smoke", "seconds": skew} in live.assessor.status("model")["skews"]


def test_a_report_that_a_slow_clock_makes_stale_is_warned_of(caplog):
    live = Live()
    live.post(0, "Door")
    (rejected,) = live.post(1, "Smoke", -7200)
    assert rejected["reason"] == "stale"
    assert "'Smoke' come about 7,200 s behind the feed" in caplog.text


@pytest.mark.parametrize(("sources", "more"), [("{Door: {ttl: 30s}}", ""), ("{}", "close_after: 30s")])
def test_a_report_that_is_delivered_again_after_it_lapsed_is_stale(sources, more):
    live = Live(sources, more)
    live.post(0, "Door")
    live.tick(60)
    assert [event.get("reason") for event in live.post(61, "Door", -61, id="Door0")] == ["stale"]
