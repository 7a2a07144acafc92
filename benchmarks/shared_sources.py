"""A shared radar that breaks, in the tests' simulated strait, and an order that has to reach 100,000 PIRs."""

import json
import tempfile
import time
from pathlib import Path

from benchmarks.timing import table
from stream.assess import Assessor
from stream.model import load_model
from tests.broker import Broker
from tests.http.service import on_file
from tests.kafka.site import Site, eventually
from tests.sources.strait import HOUR, START, fleet_alerts, innocents_alerting, looks, says_yes, strait

PAST = 400 * 24 * HOUR
ORDER = {"source": "radar", "variable": "Radar", "level": "ignored"}


def figures(events):
    """Of a radar that broke at hour 24: its reports that counted, and the innocents left alerting."""
    counted = [
        each
        for each in events
        if each["type"] == "belief-update" and each["cause"] == "report" and each["report"].startswith(("24-", "25-"))
        if each["readings"][0]["source"] == "radar" and not each["revised"]
    ]
    assert len(fleet_alerts(events)) == 1
    return len(counted), len(innocents_alerting(events))


def in_replay(model, row):
    def events(**how):
        assessor = Assessor(load_model(model))
        return [event for report in looks(**how) for event in assessor.post(report)]

    found = [figures(events(hours=48, seed=seed, radar=says_yes(24, 47))) for seed in range(200, 205)]
    healthy = sum(len(fleet_alerts(events(hours=72, seed=seed))) for seed in range(200, 205))
    row("`replay`, the worst of 5 seeds", *map(max, zip(*found, strict=True)), healthy)


def on_kafka(site, model, row):
    """The two hours from the time of the fault come at 100 reports a second, and the rest at once."""

    def send(own, reports, every=None):
        dated = [(each["pir"], each | {"time": each["time"] - PAST}) for each in reports]
        for start in range(0, len(dated), every or len(dated)):
            began = time.monotonic()
            own.produce("reports", dated[start : start + (every or len(dated))])
            time.sleep(max(0, began + every / 100 - time.monotonic()) if every else 0)
        own.drain()

    found = []
    for hours, radar in ((72, says_yes(99, 99)), (48, says_yes(24, 47))):
        with Site(site.broker, site.folder) as own:
            workers = [own.serve(model, "--lateness", "1d").ready() for _ in range(2)]
            eventually(lambda workers=workers: all(len(each.shards) == 2 for each in workers))
            log = [*looks(hours, 200, radar)]
            send(own, log[: 24 * 600])
            send(own, log[24 * 600 : 26 * 600], 20)
            send(own, log[26 * 600 :])
            found.append(sorted(own.events(), key=lambda each: each["sequence"]))
    row("two Kafka workers", *figures(found[1]), len(fleet_alerts(found[0])))


def while_spreading(post, count_revised):
    """The seconds until all 100,000 have obeyed, and the longest that a report took meanwhile."""
    for start in range(0, 100_000, 20_000):
        said = {"time": START - PAST, "source": "radar", "variable": "Radar", "state": "no"}
        post([said | {"pir": f"vessel/{number}"} for number in range(start, start + 20_000)])
    began, waits = time.monotonic(), []
    post([ORDER | {"pir": "vessel/*"}])
    while count_revised() < 100_000:
        sent = time.monotonic()
        post([{"pir": "vessel/0", "source": "ais", "variable": "Gap", "state": "no"}])
        waits.append(time.monotonic() - sent)
        time.sleep(0.2)
    return f"{time.monotonic() - began:.0f}", f"{max(waits):.1f}"


def revisions_in(metrics):
    lines = [line for line in metrics.decode().splitlines() if line.startswith("belief_stream_") and "revis" in line]
    return sum(float(line.split()[-1]) for line in lines if "_total" in line)


def main():
    with tempfile.TemporaryDirectory() as folder, Broker() as broker, Site(broker.address, Path(folder)) as site:
        model = site.write("vessel.json", json.dumps(strait()))
        row = table("Through", "Faulty reports that counted", "Innocents left alerting", "Set aside in 3 healthy days")
        in_replay(model, row)
        on_kafka(site, model, row)
        row = table("An order for 100,000 PIRs", "Seconds to reach all", "Longest wait of a report")
        with on_file(Path(folder), model=model) as service:
            row("SQLite", *while_spreading(service.post, lambda: revisions_in(service.ask("GET", "/metrics").body)))
        worker = site.serve(model).ready()
        found = while_spreading(
            lambda reports: worker.request("/reports", json.dumps(reports).encode()),
            lambda: revisions_in(worker.request("/metrics")[1]),
        )
        row("one Kafka worker", *found)


if __name__ == "__main__":
    main()
