"""Restarts, upgrades, time, and what ends a worker."""

import json
import signal
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import NewPartitions, RecordsToDelete
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from tests.broker import Broker, free_ports
from tests.kafka import pumps
from tests.kafka.site import Site, by_pir, eventually, replay
from tests.steps import hosts

PATIENT = ["--lateness", "1d"]
STATE, FORWARDED = "belief-stream-run1-state", "belief-stream-run1-forwarded"


@pytest.fixture
def model(site):
    return site.write("pump.yaml", pumps.MODEL)


def keyed(reports):
    return [(report["pir"], report) for report in reports]


def test_a_new_model_carries_pirs_on_and_a_new_run_starts_them_again(site, model):
    reports = pumps.reports(60, 3)
    log = site.write("log.jsonl", reports)
    site.run("send", log)
    worker = site.serve(model, *PATIENT)
    site.drain()
    worker.stop()
    before = by_pir(site.events())

    changed = site.write("changed.yaml", pumps.MODEL.replace("[0.2, 0.8]}", "[0.4, 0.6]}", 1))
    worker = site.serve(changed, *PATIENT).ready()
    site.produce("reports", keyed([{"pir": "pump/0", "time": pumps.START + 20, "close": True}]))
    site.drain()
    worker.stop()
    for pir, events in by_pir(site.events()).items():
        assert [event["sequence"] for event in events] == list(range(1, len(events) + 1))
        later = [event for event in events[len(before[pir]) :] if event["type"] == "belief-update"]
        assert [event["cause"] for event in later] == (["model", "close"] if pir == "pump/0" else ["model"])
        assert later[0]["model"] != events[0]["model"]

    site.serve(changed, "--run", 2, *PATIENT)
    site.drain(run=2)
    again = by_pir(event for event in site.events() if event["run"] == 2)
    assert again["pump/1"] == by_pir(replay(changed, log, "--run", "2"))["pump/1"]


def test_a_model_with_steps_is_killed_mid_feed_and_then_changed(site):
    reports, model = hosts.reports(450, 3), site.write("host.yaml", hosts.MODEL)
    options = ["--partitions", 1, "--session-timeout", 2, *PATIENT]
    worker = site.serve(model, *options).ready()
    site.produce("reports", keyed(reports[:150]))
    site.drain()
    site.produce("reports", keyed(reports[150:300]))
    worker.kill()
    worker = site.serve(model, *options).ready()
    site.drain()
    worker.stop()
    assert by_pir(site.events()) == by_pir(replay(model, site.write("log.jsonl", reports[:300])))

    site.produce("reports", keyed(reports[300:]))
    site.serve(site.write("changed.yaml", hosts.CHANGED), *options)
    site.drain()
    assert by_pir(site.events()) == by_pir(hosts.across_a_change(reports[:300], reports[300:]))
    assert site.events("rejected-reports") == []


def test_publish_holds_updates_back_across_a_restart(site):
    model, reports = site.write("pump.yaml", pumps.MODEL + "publish: {change: 0.3}\n"), pumps.reports(200, 2)
    for half in (reports[:100], reports[100:]):
        worker = site.serve(model, *PATIENT).ready()
        site.produce("reports", keyed(half))
        site.drain()
        worker.stop()
    assert by_pir(site.events()) == by_pir(replay(model, site.write("log.jsonl", reports)))
    assert len(site.events("belief-updates")) < 200


def test_silence_expires_a_report_but_a_backlog_does_not(site):
    model = site.write("pump.yaml", pumps.MODEL.replace("ttl: 20s", "ttl: 2s"))
    heat = [{"pir": "pump/0", "time": pumps.START + n, "variable": "Heat", "value": 90} for n in range(30)]
    site.run("send", site.write("log.jsonl", heat))
    site.serve(model, "--lateness", "0s").ready()
    eventually(lambda: any(event["cause"] == "expiry" for event in site.events("belief-updates")))
    updates = site.events("belief-updates")
    assert [event["cause"] for event in updates] == ["report"] * 30 + ["expiry"]
    assert updates[-1]["time"] == "2023-11-14T22:13:51Z"


def test_state_is_compacted_to_one_record_for_each_pir(site, model):
    worker = site.serve(model, "--partitions", 1, *PATIENT).ready()
    settings = {"cleanup.policy": "compact", "segment.ms": "100", "min.cleanable.dirty.ratio": "0.01"}
    topic = ConfigResource(ConfigResourceType.TOPIC, site.prefix + STATE, settings)
    site.admin(lambda client: client.alter_configs([topic]))
    reports = pumps.reports(110, 10)
    for first in range(0, 100, 10):
        site.produce("reports", keyed(reports[first : first + 10]))
        site.drain()
    eventually(lambda: len(site.records(STATE)) <= 3 * 11)
    worker.kill()
    site.produce("reports", keyed(reports[100:]))
    site.serve(model, *PATIENT)
    site.drain()
    assert by_pir(site.events()) == by_pir(replay(model, site.write("log.jsonl", reports)))


FREEZING = """
import os, signal
from stream.cli import main
from stream.service.kafka.outbox import Outbox

async def send(self, producer, send=Outbox.send):
    written = await send(self, producer)
    if len(written) > 1:
        Outbox.send = send
        print("frozen", flush=True)
        os.kill(os.getpid(), signal.SIGSTOP)
    return written

Outbox.send = send
main()
"""


def test_a_worker_paused_just_before_its_commit_is_fenced_out(site, model):
    reports, options = pumps.reports(120, 4), [model, "--partitions", 1, "--session-timeout", 2, *PATIENT]
    site.run("send", "--partitions", 1, site.write("first.jsonl", reports[:40]))
    zombie = site.serve(*options, command=[sys.executable, "-c", FREEZING])
    zombie.says("frozen")
    heir = site.serve(*options)
    site.produce("reports", keyed(reports[40:80]))
    site.drain()
    zombie.process.send_signal(signal.SIGCONT)
    zombie.says("goes back to its last commit")
    heir.stop()
    site.produce("reports", keyed(reports[80:]))
    site.drain()
    expected = replay(model, site.write("log.jsonl", reports))
    assert by_pir(site.events()) == by_pir(expected)
    with_aborted = site.events(isolation="read_uncommitted")
    assert len(with_aborted) >= len(expected) + 40
    assert all(event in expected for event in with_aborted)
    assert "Traceback" not in zombie.log


STUMBLING = """
from aiokafka import AIOKafkaConsumer
from aiokafka.errors import KafkaError
from stream.cli import main

async def getmany(self, *partitions, getmany=AIOKafkaConsumer.getmany, **settings):
    fetched = await getmany(self, *partitions, **settings)
    if fetched and not partitions:
        AIOKafkaConsumer.getmany = getmany
        raise KafkaError("Unexpected exception in heartbeat task")
    return fetched

AIOKafkaConsumer.getmany = getmany
main()
"""


def test_a_consumer_that_fails_unexpectedly_is_replaced_and_loses_no_report(site, model):
    log = site.write("log.jsonl", pumps.reports(40, 4))
    site.run("send", log)
    worker = site.serve(model, *PATIENT, command=[sys.executable, "-c", STUMBLING])
    site.drain()
    assert "joins its group afresh" in worker.log
    assert by_pir(site.events()) == by_pir(replay(model, log))


def test_reports_that_were_waiting_for_their_turn_outlive_their_worker(site, model):
    reports = pumps.reports(200, 8)
    site.create("reports", 3)
    site.produce("reports", [("gateway", report) for report in reports])
    worker = site.serve(model, "--reorder-window", "1h", *PATIENT).ready()
    eventually(lambda: worker.metric("forwarded_total"))
    worker.stop()
    assert site.events() == []
    site.serve(model, *PATIENT)
    site.drain()
    assert site.events("rejected-reports") == []
    assert by_pir(site.events()) == by_pir(replay(model, site.write("log.jsonl", reports)))


def test_input_that_was_deleted_unread_is_logged_and_a_recreated_topic_is_read(site, model):
    reports, topic = keyed(pumps.reports(50, 50)), site.prefix + "reports"

    def serve_after(change, records):
        site.produce("reports", records)
        change()
        worker = site.serve(model, *PATIENT).ready()
        eventually(lambda: records[-1][1]["id"] in {event["report"] for event in site.events("belief-updates")})
        worker.stop()
        return worker.log

    site.create("reports", 1)
    assert "ERROR" not in serve_after(lambda: None, reports[:10])
    unread = {TopicPartition(topic, 0): RecordsToDelete(15)}
    log = serve_after(lambda: site.admin(lambda client: client.delete_records(unread)), reports[10:20])
    assert f"deleted offsets 10 to 14 of {topic}:0" in log
    site.admin(lambda client: client.delete_topics([topic]))
    site.create("reports", 1)
    # It is longer than the old one was, so the saved offset exists in it.
    assert "it is a new topic" in serve_after(lambda: None, reports[20:])
    assert len(site.events("belief-updates")) == 15 + 30


def test_alerts_are_delivered_by_whichever_worker_has_the_pir(site, model):
    posted = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            posted.extend(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        options = [model, "--alertmanager", f"http://127.0.0.1:{server.server_port}", *PATIENT]
        worker = site.serve(*options).ready()
        site.produce("reports", keyed([{"pir": "pump/1", "readings": {"Noise": 90, "Heat": 90}}]))
        first = eventually(lambda: posted)[0]
        worker.stop()
        posted.clear()
        site.serve(*options)
        assert eventually(lambda: posted)[0]["labels"] == first["labels"]
        server.shutdown()
    assert first["labels"]["alertname"] == "failing"


def test_a_refused_write_ends_the_worker_and_skips_no_report(site, model):
    worker = site.serve(model, *PATIENT).ready()
    cramped = ConfigResource(ConfigResourceType.TOPIC, site.prefix + "belief-updates", {"max.message.bytes": "200"})
    site.admin(lambda client: client.alter_configs([cramped]))
    eventually(lambda: site.settings("belief-updates")["max.message.bytes"] == "200")
    reports = pumps.reports(20, 2)
    log = site.write("log.jsonl", reports)
    site.run("send", log)
    assert worker.wait() == 3
    assert f"refused a write to {site.prefix}belief-updates" in worker.log
    assert "Traceback" not in worker.log
    again = site.serve(model, *PATIENT)
    assert (again.wait(), "has max.message.bytes=200" in again.log) == (2, True)
    site.serve(model, "--updates-topic", "roomy", *PATIENT)
    site.drain()
    assert by_pir(site.events("roomy", "revised-defaults", "alerts")) == by_pir(replay(model, log))


@pytest.mark.parametrize(
    ("topics", "complaint"),
    [
        ({STATE: (4, "delete")}, "Set cleanup.policy=compact"),
        ({STATE: (3, "compact"), FORWARDED: (4, "delete")}, "has 3 partitions"),
    ],
)
def test_an_unfit_state_topic_is_refused(site, model, topics, complaint):
    for name, (partitions, policy) in topics.items():
        site.create(name, partitions, cleanup_policy=policy)
    worker = site.serve(model)
    assert worker.wait() == 2
    assert complaint in worker.log


def test_state_that_was_spread_over_fewer_partitions_is_refused(site, model):
    site.serve(model, "--partitions", 2).ready().stop()
    more = {site.prefix + name: NewPartitions(3) for name in (STATE, FORWARDED)}
    site.admin(lambda client: client.create_partitions(more))
    worker = site.serve(model)
    assert worker.wait() == 2
    assert "spread over 2" in worker.log


def test_state_of_a_newer_release_is_refused_by_name(site, model):
    site.create(STATE, 1, cleanup_policy="compact")
    site.produce(STATE, [("pump/7", json.dumps({"format": 999}).encode())])
    worker = site.serve(model)
    assert worker.wait() == 2
    assert "Cannot restore 'pump/7'" in worker.log


def test_a_broker_that_is_not_there_is_named(tmp_path):
    with Site(f"127.0.0.1:{free_ports(1)[0]}", tmp_path) as site:
        worker = site.serve(site.write("pump.yaml", pumps.MODEL), "--broker-timeout", 1)
        assert worker.wait() == 2
        assert f"Cannot reach Kafka at {site.broker}" in worker.log
        done = site.run("send", site.write("log.jsonl", pumps.reports(1, 1)), "--broker-timeout", 1)
        assert (done.returncode, "Cannot reach" in done.stderr) == (2, True)


@pytest.mark.usefixtures("site")
def test_a_broker_that_stays_away_ends_idle_and_busy_workers(tmp_path):
    with Broker() as broker, Site(broker.address, tmp_path) as idle, Site(broker.address, tmp_path) as busy:
        model = idle.write("pump.yaml", pumps.MODEL)
        workers = [site.serve(model, "--broker-timeout", 8) for site in (idle, busy)]
        for worker in workers:
            worker.ready()
        busy.produce("reports", keyed(pumps.reports(30_000, 100)))
        broker.process.kill()
        for worker in workers:
            assert worker.wait() == 3
            assert "has been unavailable for 8 s" in worker.log
            assert "Traceback" not in worker.log
