import json

import pytest

from stream.assess import Arrival, Assessor
from stream.messages.times import SECOND
from stream.model import ModelError
from tests.core import cases

TELEGRAF = "input: {topic: plant, subject: tags.pump, time: timestamp, readings: fields}"
METRIC = {"name": "pump", "tags": {"pump": "7"}, "timestamp": 1_767_225_600, "fields": {"Noise": 80.5, "rpm": 1400}}
NOW = 1_767_225_700 * SECOND


def brief(events):
    return [
        event.get("reason") or (event["pir"], event["time"], event["probabilities"]["Fault"]["yes"]) for event in events
    ]


def test_telegraf_metrics_alone_and_in_a_batch():
    assessor = cases.assessor(more=TELEGRAF)
    assert brief(assessor.post(METRIC)) == [("pump/7", "2026-01-01T00:00:00Z", 0.571428571)]
    batch = {"metrics": [METRIC | {"tags": {"pump": 8}}, METRIC | {"tags": {}}]}
    assert brief(assessor.post(batch)) == [("pump/8", "2026-01-01T00:00:00Z", 0.571428571), "malformed"]


def test_zigbee2mqtt_messages_take_their_subject_from_the_key_and_their_time_from_the_record():
    assessor = cases.assessor(
        more="input: {topic: zigbee, subject: $key, readings: {Leak: water_leak, Noise: sound.db}}"
    )
    message = json.dumps({"battery": 97, "linkquality": 60, "water_leak": True, "update": {"state": "idle"}})
    events = assessor.post(message, "zigbee:0:1", Arrival(NOW, NOW - SECOND, "zigbee", b"cellar"))
    assert brief(events) == [("pump/cellar", "2026-01-01T00:01:39Z", 0.5)]
    (rejected,) = assessor.post(message, "zigbee:0:2", Arrival(NOW, NOW, "zigbee", None))
    assert "$key" in rejected["message"]


def test_plain_reports_still_reach_a_model_with_an_input():
    assessor = cases.assessor(more=TELEGRAF)
    for arrival in (None, Arrival(NOW, topic="reports")):
        assert (
            brief(assessor.post({"pir": "pump/7", "time": 5, "readings": {"Leak": "yes"}}, None, arrival))[0][2] == 0.5
        )


def test_one_record_reaches_every_model_of_its_topic():
    other = cases.model("match", "input: {topic: plant, time: timestamp, readings: {Rain: fields.sky}}")
    assessor = Assessor([cases.model("pump", TELEGRAF), other])
    events = assessor.post(METRIC | {"fields": {"Noise": 3, "sky": "absent"}}, "plant:0:0", Arrival(NOW, topic="plant"))
    assert [(event["pir"], event["readings"][0]["variable"]) for event in events] == [
        ("pump/7", "Noise"),
        ("match", "Rain"),
    ]


def test_with_no_topic_a_message_goes_to_the_models_that_can_use_it(caplog):
    other = cases.model("match", "input: {topic: zigbee, subject: $key, readings: {Rain: sky}}")
    assessor = Assessor([other, cases.model("pump", TELEGRAF)])
    assert [event["pir"] for event in assessor.post(METRIC)] == ["pump/7"]
    assert [event["pir"] for event in assessor.post({"pir": "match/york", "time": 1, "sky": "absent"})] == [
        "match/york"
    ]
    (rejected,) = assessor.post({"time": 1, "sky": "absent"})
    assert '"pir": "match/SUBJECT"' in rejected["message"]
    assessor.post({"pir": "match/york", "time": 2, "skies": "absent"})
    assert "none of the paths in match's input: sky" in caplog.text


def on_topic(assessor, message, key=b"7"):
    return assessor.post(json.dumps(message), "plant:0:0", Arrival(NOW, NOW, "plant", key))


@pytest.mark.parametrize(
    ("key", "path", "subject"),
    [
        (b'"p7"', "$key", "p7"),
        (b"007", "$key", "007"),
        (b'"p7', "$key", '"p7'),
        (b'{"schema":{"type":"int32"},"payload":7}', "$key", "7"),
        (b'{"id":"p7"}', "$key", "p7"),
        (b'{"site":1,"id":"p7"}', "$key", '{"site":1,"id":"p7"}'),
        (b'{"schema":{"type":"struct"},"payload":{"site":1,"id":"p7"}}', "$key.id", "p7"),
    ],
)
def test_keys_as_kafka_connect_writes_them(key, path, subject):
    assessor = cases.assessor(more=f"input: {{topic: plant, subject: {path}}}")
    assert [event["pir"] for event in on_topic(assessor, {"Noise": 80}, key)] == [f"pump/{subject}"]


@pytest.mark.parametrize(
    "mapping",
    [
        TELEGRAF,
        TELEGRAF.replace("t: tags", "t: payload.tags")
        .replace("e: time", "e: payload.time")
        .replace("s: fields", "s: payload.fields"),
    ],
)
def test_paths_lead_from_an_envelopes_payload_unless_they_name_it(mapping):
    assessor = cases.assessor(more=mapping)
    assert brief(on_topic(assessor, {"schema": None, "payload": METRIC})) == [
        ("pump/7", "2026-01-01T00:00:00Z", 0.571428571)
    ]
    assert on_topic(assessor, {"schema": None, "payload": None}) == []


def test_a_plain_report_in_an_envelope_with_a_decimal():
    decimal = {"field": "value", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}}
    report = {"time": 5, "variable": "Noise", "value": "H3I="}  # 0x1f72 is 8050
    (update,) = cases.assessor().post({"schema": {"type": "struct", "fields": [decimal]}, "payload": report})
    assert brief([update]) == brief(cases.assessor().post(report | {"value": 80.5}))
    (rejected,) = cases.assessor().post({"schema": {"type": "struct", "fields": [7]}, "payload": report})
    assert "does not fit its schema" in rejected["message"]


def test_a_message_that_names_its_variable(caplog):
    assessor = cases.assessor(
        more="input: {topic: plant, variable: entity_id, value: state, names: {sensor.db: Noise}}"
    )
    messages = [("sensor.db", "80.5"), ("sensor.temperature", "21"), ("leak", "yes"), ("sensor.db", "unavailable")]
    events = [on_topic(assessor, {"entity_id": name, "state": state}) for name, state in messages]
    read = [[(each["variable"], "invalid" in each) for event in own for each in event["readings"]] for own in events]
    assert read == [[("Noise", False)], [], [("Leak", False)], [("Noise", True)]]
    assert "no variable of pump in entity_id" in caplog.text


@pytest.mark.parametrize("mapping", ["", ", readings: {Leak: water_leak}", ", variable: name, value: state"])
@pytest.mark.parametrize("key", [b"cellar/availability", None])
def test_a_message_with_no_readings_creates_no_pir(mapping, key):
    assessor = cases.assessor(more=f"input: {{topic: plant, subject: $key{mapping}}}")
    assert on_topic(assessor, {"state": "online", "water_leak": None}, key) == []
    assert not assessor.pirs


@pytest.mark.parametrize(
    ("mapping", "cause"),
    [
        ("variable: a", "either readings, or variable and value"),
        ("variable: a, value: b, readings: c", "either readings, or variable and value"),
        ("variable: a, value: b, names: {x: Nois}", "Noise"),
    ],
)
def test_a_mapping_that_cannot_work_is_refused(mapping, cause):
    with pytest.raises(ModelError, match=cause):
        cases.model("pump", f"input: {{{mapping}}}")
