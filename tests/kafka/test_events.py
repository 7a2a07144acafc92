"""What goes in through Kafka comes out as it would from `replay`."""

import json
import sys
import time
from datetime import datetime

import pytest
from aiokafka.admin import NewPartitions

from tests.kafka import pumps
from tests.kafka.site import by_pir, eventually, replay
from tests.shared import ROOT

PATIENT = ["--lateness", "1d"]


def rejections(events):
    return sorted((event for event in events if event["sequence"] is None), key=lambda event: event["id"])


def test_the_example_gives_the_events_of_replay_and_watch_shows_them_in_order(site):
    model, log = ROOT / "examples/saso/model.yaml", ROOT / "examples/saso/reports.jsonl"
    assert site.run("send", log).returncode == 0
    worker = site.serve(model, *PATIENT)
    site.drain()
    worker.stop()
    expected = replay(model, log)
    assert by_pir(site.events()) == by_pir(expected) != {}
    assert rejections(site.events()) == rejections(expected)
    shown = [json.loads(line) for line in site.run("watch", "--no-follow").stdout.splitlines()]
    assert len(shown) == len(expected)
    for pir, events in by_pir(expected).items():
        assert [event for event in shown if event["pir"] == pir and event["sequence"]] == events


def test_a_table_is_sent_with_the_ids_that_replay_gives_its_rows(site):
    model = site.write("pump.yaml", pumps.MODEL)
    table = site.write("log.csv", "time,Noise,Flow\n2024-01-01T00:00:00Z,80,10\n2024-01-01T00:00:05Z,30,50\n")
    assert site.run("send", table, "--model", model).returncode == 0
    site.serve(model, *PATIENT)
    site.drain()
    assert by_pir(site.events()) == by_pir(replay(model, table)) != {}


def test_a_feeds_messages_are_sent_to_its_topic_and_plain_reports_to_theirs(site):
    mapping = f"input: {{topic: {site.prefix}plant, subject: tags.pump, time: timestamp, readings: fields}}\n"
    feed = [
        {"tags": {"pump": f"p{n % 3}"}, "timestamp": pumps.START + n, "fields": {"Noise": 9 * n}} for n in range(12)
    ]
    model = site.write("pump.yaml", pumps.MODEL + mapping)
    log = site.write("log.jsonl", feed[:6] + pumps.reports(4, 2) + feed[6:])
    assert f"Sent 12 reports to {site.prefix}plant" in site.run("send", log, "--model", model).stderr
    site.serve(model, *PATIENT)
    site.drain("reports", "plant")
    assert site.events("rejected-reports") == []
    assert by_pir(site.events()) == by_pir(replay(model, log))


def test_records_are_cloudevents_keyed_by_pir(site):
    site.serve(site.write("pump.yaml", pumps.MODEL), *PATIENT).ready()
    site.produce("reports", [(None, pumps.reports(1, 1)[0])])
    site.drain()
    [record] = site.records("belief-updates")
    event = json.loads(record["payload"])
    assert record["key"] == "pump/0"
    assert record["headers"].items() >= {
        ("content-type", "application/json"),
        ("ce_specversion", "1.0"),
        ("ce_type", "belief-stream.belief-update"),
        ("ce_source", f"{site.prefix}belief-stream-run1"),
        ("ce_id", event["id"]),
        ("ce_subject", "pump/0"),
        ("ce_time", event["time"]),
    }


def test_two_workers_give_each_pir_one_state_whatever_its_key(site):
    model, reports = site.write("pump.yaml", pumps.MODEL), pumps.reports(2000, 40)
    site.create("reports", 7)
    workers = [site.serve(model, "--partitions", 4, *PATIENT) for _ in range(2)]
    eventually(lambda: [len(worker.ready().shards) for worker in workers] == [2, 2])
    site.produce("reports", [(each["pir"] if int(each["pir"][5:]) % 2 else "gateway", each) for each in reports])
    site.drain()
    assert by_pir(site.events()) == by_pir(replay(model, site.write("log.jsonl", reports)))
    assert sum(worker.metric("forwarded_total") for worker in workers) > 0
    assert [worker.metric("pirs") > 0 for worker in workers] == [True, True]
    assert sum(worker.metric("reports_total") for worker in workers) == 2000


@pytest.mark.parametrize(("backlog", "count"), [(True, 50_000), (False, 600)])
def test_keyless_reports_scattered_over_partitions_are_put_back_in_order(site, backlog, count):
    model, reports = site.write("pump.yaml", pumps.MODEL), pumps.reports(count, 5)
    site.create("reports", 4)
    if not backlog:
        site.serve(model, "--reorder-window", 2, *PATIENT).ready()
    site.produce("reports", [(None, each) for each in reports], "-X", "sticky.partitioning.linger.ms=0")
    assert len({record["partition"] for record in site.records("reports")}) == 4
    if backlog:
        site.serve(model, "--reorder-window", 2, *PATIENT)
    site.drain()
    assert site.events("rejected-reports") == []
    assert by_pir(site.events()) == by_pir(replay(model, site.write("log.jsonl", reports)))


def test_feeds_are_mapped_from_topics_of_any_size_and_from_added_partitions(site):
    plant = f"input: {{topic: {site.prefix}plant, subject: tags.pump, time: timestamp, readings: fields}}\n"
    home = f"input: {{topic: {site.prefix}zigbee, subject: $key, readings: {{Heat: temperature}}}}\n"
    models = [
        site.write("pump.yaml", pumps.MODEL + plant),
        site.write("b.yaml", pumps.MODEL.replace("pump", "b") + home),
    ]
    site.create("plant", 3)
    site.create("zigbee", 5)
    telegraf = [
        {"name": "pump", "tags": {"pump": str(n % 9)}, "timestamp": pumps.START + n, "fields": {"Noise": n, "up": 1}}
        for n in range(90)
    ]
    site.produce("plant", [(each["tags"]["pump"], each) for each in telegraf[:81]])
    zigbee = {"battery": 97, "linkquality": 120, "temperature": 71.5}
    site.produce("zigbee", [(f"boiler {n}", zigbee) for n in range(8)])
    site.serve(*models, *PATIENT)
    site.drain("plant", "zigbee")
    site.admin(lambda client: client.create_partitions({site.prefix + "plant": NewPartitions(6)}))
    site.produce("plant", [(None, {"metrics": telegraf[81:]})], "-p", 5)
    site.drain("plant")

    def answers(events):
        return {
            pir: [(each["time"], each.get("probabilities")) for each in them] for pir, them in by_pir(events).items()
        }

    found = answers(site.events())
    expected = answers(replay(models[0], site.write("plant.jsonl", telegraf)))
    assert {pir: found[pir] for pir in expected} == expected
    assert len(expected) == 9
    written = {f"b/{each['key']}": each for each in site.records("zigbee")}
    updates = [each for each in site.events("belief-updates") if each["pir"] in written]
    assert len(updates) == 8
    for update in updates:  # forwarded or not, it has its record's place and time
        record = written[update["pir"]]
        assert update["report"] == f"{site.prefix}zigbee:{record['partition']}:{record['offset']}"
        assert round(datetime.fromisoformat(update["time"]).timestamp() * 1000) == record["ts"]


def test_bad_records_become_dead_letters_and_stop_nothing(site):
    [good] = pumps.reports(1, 1)
    bad = {
        "bytes": b"\xff\xfe\x00{",
        "null": b"null",
        "huge": json.dumps(good | {"meta": "x" * 3_000_000}).encode(),
        "vast": b"x" * 9_000_000,
        "future": json.dumps(good | {"time": time.time() + 10**8}).encode(),
        **{
            f"state{n}": json.dumps(good | {"pir": f"pump/{n}", "value": None, "state": "?"}).encode() for n in range(4)
        },
    }
    site.create("reports", 4, max_message_bytes=20_000_000)
    site.produce(
        "reports", [*bad.items(), ("tombstone", b""), ("good", good)], "-Z", "-p", 1, "-X", "message.max.bytes=20000000"
    )
    worker = site.serve(site.write("pump.yaml", pumps.MODEL), *PATIENT)
    site.drain()
    assert [event["report"] for event in site.events("belief-updates")] == ["r0"]
    letters = {int(each["headers"]["original-offset"]): each for each in site.records("rejected-reports")}
    reasons = [json.loads(letters[offset]["payload"])["reason"] for offset in range(len(letters))]
    assert reasons == ["malformed", "malformed", "too-large", "too-large", "future", *["unknown-state"] * 4]
    for offset, (key, value) in enumerate(bad.items()):
        headers = letters[offset]["headers"]
        assert (headers["original-topic"], headers["original-partition"]) == (site.prefix + "reports", "1")
        if key == "vast":
            assert "original-omitted" in headers
        elif key != "bytes":  # kcat cuts a header short at a zero byte
            assert (headers["original-key"], headers["original-value"]) == (key, value.decode())
    assert worker.metric("rejections_total") == len(bad)


BUGGY = """
from stream.assess import pir
from stream.cli import main

def publish(context, step, *rest, publish=pir.publish):
    events = publish(context, step, *rest)
    if step.report and step.report.id == "r50":
        raise ZeroDivisionError("after the state has changed")
    return events

pir.publish = publish
main()
"""


def test_a_bug_on_one_record_rejects_it_loudly_and_leaves_no_trace(site):
    model, reports = site.write("pump.yaml", pumps.MODEL), pumps.reports(100, 4)
    site.run("send", site.write("all.jsonl", reports))
    worker = site.serve(model, *PATIENT, command=[sys.executable, "-c", BUGGY])
    site.drain()
    [rejected] = site.events("rejected-reports")
    assert (rejected["report"], rejected["pir"]) == ("r50", "pump/2")
    assert "ZeroDivisionError" in rejected["message"]
    assert f"{site.prefix}reports:" in worker.log
    assert "Traceback" in worker.log
    assert by_pir(site.events()) == by_pir(replay(model, site.write("rest.jsonl", reports[:50] + reports[51:])))


UNSAVABLE = """
from stream.assess import Assessor
from stream.cli import main

Assessor.save = lambda self, pir, save=Assessor.save: 1 / 0 if pir == "pump/bad" else save(self, pir)
main()
"""


def test_a_state_that_cannot_be_saved_stops_no_other_pir(site):
    model, good = site.write("pump.yaml", pumps.MODEL), pumps.reports(4, 1)
    site.run("send", "--partitions", 1, site.write("all.jsonl", [*good[:2], good[0] | {"pir": "pump/bad"}, *good[2:]]))
    site.serve(model, *PATIENT, command=[sys.executable, "-c", UNSAVABLE])
    site.drain()
    assert [(each["pir"], each["reason"]) for each in site.events("rejected-reports")] == [("pump/bad", "malformed")]
    assert by_pir(site.events()) == by_pir(replay(model, site.write("good.jsonl", good)))


def test_a_small_cache_changes_no_event(site):
    model, log = site.write("pump.yaml", pumps.MODEL), site.write("log.jsonl", pumps.reports(9000, 3000))
    site.run("send", log)
    site.serve(model, "--cache", 1, *PATIENT)
    site.drain()
    assert by_pir(site.events()) == by_pir(replay(model, log))
