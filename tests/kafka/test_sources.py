"""A source's standing, and an override for all PIRs, across two workers."""

import json

from tests.kafka.site import eventually
from tests.sources.strait import HOUR, fleet_alerts, innocents_alerting, looks, says_yes, strait


def test_two_workers_set_a_broken_radar_aside_on_every_pir_and_take_it_back(site):
    model = site.write("vessel.json", json.dumps(strait()))
    workers = [site.serve(model, "--lateness", "1d").ready() for _ in range(2)]
    eventually(lambda: all(len(each.shards) == 2 for each in workers))
    log = [each | {"time": each["time"] - 100 * 24 * HOUR} for each in looks(4, radar=says_yes(1, 1))]

    def send(hour):
        site.produce("reports", [(each["pir"], each) for each in log[600 * hour : 600 * (hour + 1)]])
        site.drain()

    def revised():
        return workers[0].get("/pirs?only=revised")["total"]

    send(0)
    send(1)
    eventually(lambda: revised() == 200)
    alerts = site.events("alerts")
    assert [(each["source"], each["status"]) for each in alerts if each["name"] == "broken"] == [("radar", "firing")]
    assert len(innocents_alerting(alerts)) <= 2

    send(2)
    eventually(lambda: len(fleet_alerts(site.events("alerts"))) == 2)
    site.drain()
    send(3)
    assert revised() == 0
    for worker in workers:
        eventually(lambda worker=worker: [each["reports"] for each in worker.get("/sources")["sources"]] == [800] * 3)

    order = json.dumps({"source": "ais", "variable": "Gap", "level": "ignored"}).encode()
    assert workers[1].request("/overrides/vessel/*", order)[0] == 200
    eventually(lambda: revised() == 200)
    assert workers[0].get("/pirs")["total"] == 200
