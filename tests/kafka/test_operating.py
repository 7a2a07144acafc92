"""Bad records, bad state and odd topics stop nothing, and an operator can see and repair them."""

import asyncio
import json
import subprocess
import sys
from contextlib import closing, suppress
from functools import partial
from hashlib import sha256
from itertools import count

import pytest
from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.conn import create_conn
from aiokafka.errors import KafkaConnectionError
from aiokafka.protocol.metadata import MetadataRequest
from click.testing import CliRunner

from stream.cli import main
from stream.service.kafka import KafkaOptions, topics, watchdog
from stream.service.kafka.cluster import Cluster
from stream.service.kafka.outbox import Outbox
from tests.kafka import pumps
from tests.kafka.site import COMMAND, by_pir, eventually, replay

STATE = "belief-stream-run1-state"
CROWD = """\
name: crowd
variables: {Seen: {states: [yes, no], table: [0.5, 0.5]}}
sources: {"*": {ttl: 1s}}
alerts: [{name: deaf, health: "*"}]
"""


def keyed(reports):
    return [(report["pir"], report) for report in reports]


def test_thousands_of_sources_die_together_on_topics_with_kafkas_default_limit(site):
    site.create(STATE, 1, cleanup_policy="compact")
    site.create("belief-updates", 1)
    model, sources = site.write("crowd.yaml", CROWD), [sha256(b"%d" % n).hexdigest() for n in range(9900)]
    seen = {"pir": "crowd/1", "time": pumps.START, "variable": "Seen", "state": "yes", "confidence": 0.6}
    site.create("reports", 1)
    site.produce("reports", keyed(seen | {"source": source} for source in sources))
    worker = site.serve(model, "--lateness", "0s").ready()
    eventually(lambda: worker.metric('events_total{type="alert"}') == 9900)
    worker.stop()
    assert "'crowd/1'" in worker.log and "Cut short: readings" in worker.log
    assert int(json.loads(site.run("state list", "--json").stdout)["bytes"]) > 8_000_000

    site.produce("reports", keyed([seen | {"source": sources[0], "time": pumps.START + 86_400}]))
    worker = site.serve(model, "--lateness", "1d").ready()
    site.drain()
    assert [each["source"] for each in site.events("alerts") if each["status"] == "resolved"] == sources[:1]
    assert worker.get("/pirs/crowd/1")["firing"] == ["deaf"] and site.events("rejected-reports") == []


def test_odd_headers_and_brokers_timestamps_change_no_event_or_their_order(site):
    for name in ("belief-updates", "revised-defaults", "alerts"):
        site.create(name, 1, message_timestamp_type="LogAppendTime")
    site.create("reports", 1)
    model, reports = site.write("pump.yaml", pumps.MODEL), pumps.reports(600, 3)
    for part, codec in enumerate(["none", "gzip", "snappy", "lz4", "zstd", "none"]):
        lines = b"".join(json.dumps(each).encode() + b"\n" for each in reports[100 * part : 100 * (part + 1)])
        header = ["-H", b"caf\xe9=1"] if 0 < part < 5 else []
        subprocess.run([*site.producer("reports", "-z", codec), *header], input=lines, check=True)
    worker = site.serve(model, "--lateness", "1d")
    site.drain()
    assert f"{site.prefix}reports:0:100, for 'pump/1', has a header" in worker.log
    expected = by_pir(replay(model, site.write("log.jsonl", reports)))
    shown = [json.loads(line) for line in site.run("watch", "--no-follow").stdout.splitlines()]
    assert {pir: [each for each in shown if each["pir"] == pir] for pir in expected} == expected
    assert worker.get("/history/pump/0?limit=5000")["events"] == expected["pump/0"]


async def test_a_compacted_topic_with_an_aborted_transaction_is_read(site):
    settings = {"segment_ms": 100, "delete_retention_ms": 0, "min_cleanable_dirty_ratio": 0}
    await asyncio.to_thread(site.create, "reports", 1, cleanup_policy="compact", **settings)
    topic = site.prefix + "reports"
    crashed, restarted = (AIOKafkaProducer(bootstrap_servers=site.broker, transactional_id=site.prefix) for _ in "ab")
    async with crashed:
        await crashed.begin_transaction()
        await crashed.send_and_wait(topic, b"aborted", b"key")
        async with restarted:  # which has the broker abort the transaction
            pass

    async def read():
        async with Cluster(KafkaOptions(broker=site.broker)) as cluster:
            ends = await cluster.ends([TopicPartition(topic, 0)])
            return [each.value async for some in cluster.read(dict.fromkeys(ends, 0), ends) for each in some]

    # The cleaner has emptied the marker once aiokafka, left to itself, cannot read the topic.
    plain = f"""
import asyncio, sys, aiokafka
async def read():
    settings = dict(bootstrap_servers={site.broker!r}, isolation_level="read_committed", auto_offset_reset="earliest")
    async with aiokafka.AIOKafkaConsumer({topic!r}, **settings) as consumer:
        await consumer.getone()
asyncio.run(read())
"""
    async with asyncio.timeout(180):
        for number in count():
            site.produce("reports", [(f"k{number}", b"kept")])
            done = await asyncio.to_thread(
                subprocess.run, [sys.executable, "-c", plain], capture_output=True, text=True
            )
            if "Control batch did not contain any records" in done.stderr:
                break
    assert await read() == [b"kept"] * (number + 1)


def test_state_is_listed_repaired_backed_up_and_restored(site):
    model, reports = site.write("pump.yaml", pumps.MODEL), pumps.reports(60, 3)
    options = [model, "--partitions", 1, "--lateness", "1d", "--keep-closed", "0s"]
    site.create("reports", 1)
    site.produce("reports", keyed([*reports[:30], {"pir": "pump/2", "time": pumps.START + 9, "close": True}]))
    worker = site.serve(*options).ready()
    site.drain()
    eventually(lambda: worker.get("/pirs")["total"] == worker.metric("pirs") == 2)
    worker.stop()

    site.produce(STATE, [("pump/1", b"\xff garbage")])
    site.produce("reports", keyed(reports[30:33]))
    worker = site.serve(*options).ready()
    site.drain()
    (rejected,) = site.events("rejected-reports")
    assert (rejected["pir"], rejected["reason"]) == ("pump/1", "damaged-pir")
    assert f"'pump/1' at {site.prefix}{STATE}:0:" in worker.log and worker.metric("damaged_pirs") == 1
    assert [each["pir"] for each in worker.get("/pirs")["pirs"]] in (["pump/0", "pump/2"], ["pump/2", "pump/0"])
    assert "damaged: " in cli(site, "state", "list")
    assert json.loads(cli(site, "state", "show", "pump/0"))["run"] == 1
    slip = site.write("slip.yaml", pumps.MODEL.replace("Noise", "Nosie"))
    assert "reports on Noise are set aside" in cli(site, "check", slip, status=1)

    cli(site, "state", "drop", "pump/1")
    site.produce("reports", keyed(reports[33:40]))
    site.drain()
    assert worker.metric("failed_writes_total") >= 1 and worker.metric("damaged_pirs") == 0
    backup = site.folder / "backup.db"
    assert "3 PIRs" in cli(site, "state", "backup", backup)
    assert "is in use" in cli(site, "state", "restore", backup, status=2)
    worker.stop()

    site.admin(lambda client: client.delete_topics([site.prefix + STATE]))
    eventually(lambda: site.prefix + STATE not in site.admin(lambda client: client.list_topics()))
    cli(site, "state", "restore", backup)
    site.produce("reports", keyed(reports[40:]))
    site.serve(*options).ready()
    site.drain()
    assert len(site.events("rejected-reports")) == 1
    for pir in ("pump/0", "pump/1", "pump/2"):
        sequences = [each["sequence"] for each in site.events("belief-updates") if each["pir"] == pir]
        assert sequences == sorted(set(sequences))
    expected = by_pir(replay(model, site.write("log.jsonl", reports)))["pump/0"]
    assert [each.get("probabilities") for each in by_pir(site.events())["pump/0"]] == [
        each.get("probabilities") for each in expected
    ]


def cli(site, *arguments, status=0):
    done = CliRunner().invoke(main, [*map(str, arguments), *site.options])
    assert done.exit_code == status, (done.output, done.exception)
    return done.output


IMPATIENT = "from stream.service.kafka import progress; progress._PATIENCE_SECONDS = 1; " + COMMAND[-1]


async def test_an_open_transaction_upstream_shows_in_the_timers_age_and_the_log(site):
    model = site.write("pump.yaml", pumps.MODEL)
    worker = site.serve(model, "--partitions", 1, command=[sys.executable, "-c", IMPATIENT]).ready()
    async with (
        AIOKafkaProducer(bootstrap_servers=site.broker, transactional_id=site.prefix) as producer,
        producer.transaction(),
    ):
        await producer.send_and_wait(site.prefix + "reports", json.dumps(pumps.reports(1, 1)[0]).encode())
        worker.says(f"Timers wait for {site.prefix}reports:0:0")
        eventually(lambda: worker.metric("timers_age") > 3)
    eventually(lambda: worker.metric("timers_age") < 3 and worker.metric("reports_total") == 1)


async def test_settings_that_the_cluster_refuses_are_left_out(site, monkeypatch, caplog):
    """Apache Kafka refuses these values as a managed cluster refuses the real ones."""
    monkeypatch.setitem(topics._COMPACTED, "segment.bytes", "1")
    monkeypatch.setitem(topics._COMPACTED, "min.cleanable.dirty.ratio", "7")
    async with Cluster(KafkaOptions(broker=site.broker, prefix=site.prefix)) as cluster:
        await topics.open_layout(cluster, 1, [])
    settings = await asyncio.to_thread(site.settings, STATE)
    assert (settings["cleanup.policy"], settings["segment.ms"]) == ("compact", "300000")
    assert "own min.cleanable.dirty.ratio, segment.bytes" in caplog.text


@pytest.mark.parametrize("compression", [None, "producer", "gzip", "snappy"])
def test_a_batch_has_a_codec_only_if_its_topic_names_it(compression):
    outbox = Outbox()
    outbox.add(topics.Topic(STATE, 1, 1 << 20, "compact", compression), 0, b"key", b"x" * 10_000)
    ((batch,),) = outbox._batches.values()
    assert (b"x" * 10_000 not in bytes(batch._build())) == (compression == "snappy")


async def test_a_request_to_a_broker_that_hangs_fails_long_before_its_timeout(broker, monkeypatch):
    """The broker is behind a relay that can stall. tests/kafka/test_cluster.py stops real ones."""
    monkeypatch.setattr(watchdog, "SILENT_SECONDS", 2)
    flowing = asyncio.Event()
    flowing.set()

    async def copy(reader, writer):
        with suppress(ConnectionError), closing(writer):
            while data := await reader.read(1 << 16):
                await flowing.wait()
                writer.write(data)

    async def relay(reader, writer):
        answers, requests = await asyncio.open_connection(*broker.split(":"))
        await asyncio.gather(copy(reader, requests), copy(answers, writer))

    server = await asyncio.start_server(relay, "127.0.0.1", 0)
    connect = partial(create_conn, *server.sockets[0].getsockname(), request_timeout_ms=3_600_000)
    async with asyncio.timeout(120), Cluster(KafkaOptions(broker=broker)):
        connection = await connect()
        flowing.clear()
        failures = await asyncio.gather(connection.send(MetadataRequest([])), connect(), return_exceptions=True)
        assert [type(each) for each in failures] == [KafkaConnectionError, TimeoutError]
        with pytest.raises(KafkaConnectionError):
            await connect()
        flowing.set()
        while not connection.connected():
            with suppress(KafkaConnectionError):
                connection = await connect()
        connection.close()
    server.close()
