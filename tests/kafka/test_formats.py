"""Topics that are not plain JSON, on a real broker and a real registry, written by Confluent's own client."""

import asyncio
import base64
import json
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from decimal import Decimal

import aiohttp
import pytest
from aiohttp import web
from aiokafka import ConsumerRecord, TopicPartition
from confluent_kafka import Producer
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, message_factory

from stream.messages.rejection import Rejection
from stream.service.kafka import KafkaOptions
from stream.service.kafka.registry import Schemas
from tests.broker import free_ports
from tests.broker.registry import PATH, register, running_registry
from tests.kafka.site import PATIENCE, by_pir, eventually
from tests.shared import require

MODEL = """\
name: {name}
variables:
  Fault: {{states: [yes, no], table: [0.2, 0.8]}}
  flow: {{states: [low, normal], bins: [20], parents: [Fault], table: {{yes: [0.9, 0.1], no: [0.1, 0.9]}}}}
watch: [Fault]
input: {{topic: {prefix}{name}, {mapping}}}
"""
LOW, NORMAL = pytest.approx(0.18 / 0.26), pytest.approx(0.02 / 0.74)
START = 1_700_000_000
AVRO = {
    "type": "record",
    "name": "Reading",
    "fields": [
        {"name": "at", "type": {"type": "long", "logicalType": "timestamp-millis"}},
        {"name": "flow", "type": ["null", {"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2}]},
    ],
}
JSON_SCHEMA = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "Reading", "type": "object"}
SHARED = 'syntax = "proto3"; package plant; message Values { double flow = 1; }'
PROTO = """syntax = "proto3";
package plant;
import "google/protobuf/timestamp.proto";
import "plant/shared.proto";
message Other { string note = 1; }
message Batch { message Reading { google.protobuf.Timestamp at = 1; string pump_id = 2; Values values = 3; } }
"""


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    require("java")
    require("mvn")
    with running_registry(tmp_path_factory.mktemp("registry")) as port:
        yield f"http://127.0.0.1:{port}{PATH}"


def model(site, name, mapping, more=""):
    site.create(name, 3)
    return site.write(f"{name}.yaml", MODEL.format(name=name, prefix=site.prefix, mapping=mapping) + more)


def produce(site, topic, records):
    producer, failures = Producer({"bootstrap.servers": site.broker, "enable.idempotence": True}), []
    for key, value in records:
        producer.produce(site.prefix + topic, value, key, on_delivery=lambda error, _: failures.append(error))
    assert not producer.flush(PATIENCE)
    assert not any(failures)


def serialized(serializer, registry, schema, values, field=MessageField.VALUE):
    client, settings = SchemaRegistryClient({"url": registry}), {"subject.name.strategy.type": "TOPIC"}
    is_class = serializer is ProtobufSerializer
    write = serializer(
        **{"msg_type" if is_class else "schema_str": schema}, schema_registry_client=client, conf=settings
    )
    return [write(value, SerializationContext(serializer.__name__, field)) for value in values]


def in_avro(registry, flows):
    moments = (datetime.fromtimestamp(START + n, UTC) for n in range(len(flows)))
    readings = [{"at": at, "flow": Decimal(flow)} for at, flow in zip(moments, flows, strict=True)]
    return serialized(AvroSerializer, registry, json.dumps(AVRO), readings)


def generated_classes(folder):
    (folder / "plant").mkdir()
    (folder / "plant/shared.proto").write_text(SHARED)
    (folder / "reading.proto").write_text(PROTO)
    command = [sys.executable, "-m", "grpc_tools.protoc", "-I.", "--include_imports", "-oset", "reading.proto"]
    subprocess.run(command, cwd=folder, check=True)
    files = descriptor_pb2.FileDescriptorSet.FromString((folder / "set").read_bytes()).file
    return files, message_factory.GetMessages(files)


def answers(site):
    updates = by_pir(site.events("belief-updates"))
    return {pir: [event["probabilities"]["Fault"]["yes"] for event in events] for pir, events in updates.items()}


def test_every_format_gives_the_same_answers(site, registry, tmp_path):
    flows, pumps = ["0", "31.5", "19.99"], ["p1", "p2", "p3", "p4"]
    models = [
        model(site, "avro", "subject: $key, time: at"),
        model(site, "proto", "subject: pump_id, time: at, readings: values"),
        model(site, "schema", "subject: $key.pump, time: at"),
        model(site, "connect", "subject: $key, time: at"),
        model(site, "home", "subject: $key, time: at, variable: entity_id, value: state, names: {sensor.f: flow}"),
    ]
    worker = site.serve(*models, "--partitions", 2, env={"BELIEF_STREAM_SCHEMA_REGISTRY": registry})

    keys = serialized(AvroSerializer, registry, '"string"', pumps, MessageField.KEY)
    values = in_avro(registry, flows)
    bad = [values[0][:-1], b"\0\0\0\x7f\x7f\x01"]
    produce(site, "avro", [(key, value) for key in keys for value in [*bad, *values, None]])

    reading = generated_classes(tmp_path)[1]["plant.Batch"].Reading
    register(registry, "shared", "PROTOBUF", SHARED)
    start = register(registry, "reading", "PROTOBUF", PROTO, shared="plant/shared.proto") + bytes([4, 2, 0])
    messages = [
        reading(at={"seconds": START + n}, pump_id=pump, values={"flow": float(flow)})
        for pump in pumps
        for n, flow in enumerate(flows)
    ]
    produce(site, "proto", [(each.pump_id, start + each.SerializeToString()) for each in messages])

    plain = [{"at": START + n, "flow": float(flow)} for n, flow in enumerate(flows)]
    values = serialized(JSONSerializer, registry, json.dumps(JSON_SCHEMA), plain)
    produce(site, "schema", [(json.dumps({"site": 1, "pump": pump}), value) for pump in pumps for value in values])

    fields = [{"field": "at", "type": "int64"}, {"field": "flow", "type": "double"}]
    wrapped = [json.dumps({"schema": {"type": "struct", "fields": fields}, "payload": each}) for each in plain]
    keys = ['"p1"', "p2", '{"schema":{"type":"string"},"payload":"p3"}', '{"id":"p4"}']
    produce(site, "connect", [(key, value) for key in keys for value in [*wrapped, None]])

    states = [
        json.dumps({"entity_id": entity, "state": state, "at": START + n})
        for n, flow in enumerate(flows)
        for entity, state in (("sensor.f", flow), ("sensor.temperature", "21"))
    ]
    produce(
        site, "home", [("p9/availability", '{"state":"online"}'), *((key, each) for key in pumps for each in states)]
    )

    site.drain(*(path.stem for path in models))
    assert answers(site) == {f"{path.stem}/{pump}": [LOW, NORMAL, LOW] for path in models for pump in pumps}
    assert {event["time"] for event in site.events("belief-updates")} == {f"2023-11-14T22:13:2{n}Z" for n in range(3)}
    assert worker.metric("forwarded_total")
    letters = sorted(event["message"] for event in site.events("rejected-reports"))
    assert len(letters) == 8
    assert all("does not fit schema" in letter for letter in letters[:4])
    assert all("schema 32639, and the registry has no such schema" in letter for letter in letters[4:])


@contextmanager
def proxy(port, registry):
    """The registry, behind a password."""

    async def relay(request):
        if request.headers.get("Authorization") != "Basic " + base64.b64encode(b"reader:s3cr/t").decode():
            return web.Response(status=401)
        async with aiohttp.request("GET", registry + request.path_qs) as answer:
            return web.Response(status=answer.status, body=await answer.read())

    async def start():
        await (runner := web.ServerRunner(web.Server(relay))).setup()
        await web.TCPSite(runner, "127.0.0.1", port).start()
        return runner

    loop = asyncio.new_event_loop()
    runner, thread = loop.run_until_complete(start()), threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        yield
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def test_a_registry_that_is_down_holds_up_only_its_topic_and_loses_nothing(site, registry):
    expiring, (port,) = "sources: {flow: {ttl: 1s}}\n", free_ports(1)
    models = [model(site, name, "subject: $key, time: at", expiring) for name in ("avro", "plain")]
    options = ["--schema-registry", f"http://reader:s3cr%2Ft@127.0.0.1:{port}", "--lateness", 0, "--partitions", 1]
    before, after = (json.dumps({"at": START + n, "flow": 50}) for n in (-1, 2))
    produce(site, "avro", [("p1", value) for value in [before, *in_avro(registry, ["5", "6"]), after]])
    first = site.serve(*models, *options)
    first.says("avro waits for schema")
    produce(site, "plain", [("p1", json.dumps({"at": time.time(), "flow": 5}))])
    expired = pytest.approx(0.2)
    eventually(lambda: answers(site).get("plain/p1") == [LOW, expired])
    assert answers(site)["avro/p1"] == [NORMAL]  # which has not expired, since more of its reports are waiting
    first.stop()

    second = site.serve(*models, *options)
    second.says("avro waits for schema")
    with proxy(port, registry):
        site.drain("avro")
    assert answers(site)["avro/p1"][:4] == [NORMAL, LOW, LOW, NORMAL]
    assert not site.events("rejected-reports")
    assert "s3cr" not in first.log + second.log


def records_of(value):
    return [ConsumerRecord("t", 0, 0, 0, 0, None, value, None, 0, len(value), ())]


async def decoded(registry, value):
    schemas = Schemas(KafkaOptions(broker="", schema_registry=registry), ["t"], [])
    async with asyncio.timeout(PATIENCE):
        while not schemas.count_ready(TopicPartition("t", 0), records_of(value)):
            await asyncio.sleep(0.02)
    return json.loads(schemas.decode("t", None, value)[1])


async def test_protobuf_as_confluents_client_registers_it(registry, tmp_path):
    """Its schemas are compiled descriptors, and it writes the place of the message's type itself."""
    reading = generated_classes(tmp_path)[1]["plant.Batch"].Reading
    (value,) = serialized(ProtobufSerializer, registry, reading, [reading(pump_id="p1", values={"flow": 0})])
    assert await decoded(registry, value) == {"pump_id": "p1", "values": {"flow": 0}}


async def test_imports_that_a_registry_supplies(registry):
    text = """syntax = "proto3"; import "confluent/meta.proto"; import "google/type/latlng.proto";
    message Small { int32 flow = 1 [(confluent.field_meta) = {params: [{key: "connect.type", value: "int16"}]}]; }"""
    assert await decoded(registry, register(registry, "small", "PROTOBUF", text) + b"\0\x08\x07") == {"flow": 7}


async def test_avro_that_refers_to_another_schema(registry):
    register(registry, "inner", "AVRO", '{"type":"record","name":"In","fields":[{"name":"flow","type":"int"}]}')
    outer = '{"type":"record","name":"Out","fields":[{"name":"a","type":"In"},{"name":"b","type":"In"}]}'
    start = register(registry, "outer", "AVRO", outer, inner="In")
    assert await decoded(registry, start + b"\x0e\x01") == {"a": {"flow": 7}, "b": {"flow": -1}}
    with pytest.raises(Rejection, match="left over"):
        await decoded(registry, start + b"\x0e\x01\x01")


async def test_a_schema_that_cannot_be_compiled_makes_dead_letters(registry):
    start = register(registry, "broken", "PROTOBUF", 'syntax = "proto3"; message A { Absent a = 1; }')
    with pytest.raises(Rejection, match=r"cannot be compiled.*Absent"):
        await decoded(registry, start + b"\0")


@pytest.mark.parametrize("cause", ["404", r"belief-stream[avro]"])
async def test_a_wrong_url_or_a_missing_extra_makes_none(registry, monkeypatch, caplog, cause):
    monkeypatch.setitem(sys.modules, "stream.service.kafka.registry.avro", None)
    url = registry.removesuffix("/v6") if cause == "404" else registry
    schemas, partition = Schemas(KafkaOptions(broker="", schema_registry=url), ["t"], []), TopicPartition("t", 0)
    records = records_of(b"{}") + records_of(in_avro(registry, ["1"])[0])
    assert schemas.count_ready(partition, records) == 1
    async with asyncio.timeout(PATIENCE):
        while cause not in caplog.text:
            await asyncio.sleep(0.02)
    assert (schemas.waiting(), schemas.count_ready(partition, records)) == ({partition}, 1)
    schemas.close()


async def test_with_no_registry_the_dead_letter_names_the_option():
    with pytest.raises(Rejection, match="--schema-registry"):
        await decoded(None, b"\0\0\0\0\x01\x02")
