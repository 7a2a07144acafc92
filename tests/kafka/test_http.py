"""The HTTP API on two workers: either answers for any PIR."""

import json
import urllib.request
from itertools import islice

import pytest

from tests.kafka import pumps
from tests.kafka.site import PATIENCE, Site, by_pir, eventually, replay
from tests.shared import require

REPORTS = pumps.reports(240, 8)


@pytest.fixture(scope="module")
def pair(broker, tmp_path_factory):
    """The site, and the events that REPORTS should have given."""
    require("kcat")
    with Site(broker, tmp_path_factory.mktemp("pair")) as site:
        model = site.write("pump.yaml", pumps.MODEL)
        site.create("reports", 3)
        workers = [site.serve(model, "--partitions", 2, "--lateness", "1d") for _ in range(2)]
        eventually(lambda: sorted(worker.ready().shards for worker in workers) == [[0], [1]])
        assert post(workers[0], REPORTS) == {"accepted": len(REPORTS), "rejected": []}
        yield site, by_pir(replay(model, site.write("log.jsonl", REPORTS)))


def post(worker, body, path="/reports", headers=()):
    status, answer = worker.request(path, json.dumps(body).encode(), headers)
    assert status == 200, answer
    return json.loads(answer)


def follow(worker, query, headers=()):
    """Each event with its id. The stream is open once this returns."""
    request = urllib.request.Request(f"{worker.url}/events?{query}", headers=dict(headers))
    response = urllib.request.urlopen(request, timeout=PATIENCE)

    def events():
        with response:
            for line in response:
                if line.startswith(b"id: "):
                    cursor = line[4:].strip().decode()
                elif line.startswith(b"data: "):
                    event = json.loads(line[6:])
                    yield (None if event["type"] == "history-lost" else cursor), event

    return events()


def test_either_worker_reads_lists_and_explains_every_pir(pair):
    site, expected = pair
    for worker in site.workers:
        assert worker.metric("pirs") > 0
        assert {each["pir"] for each in worker.get("/pirs")["pirs"]} >= expected.keys()
        for pir, events in expected.items():
            status = worker.get(f"/pirs/{pir}")
            assert status.pop("standing") and status.pop("skews")
            assert status == [event for event in events if event["type"] == "belief-update"][-1]
            assert worker.get(f"/history/{pir}?limit=20")["events"] == events[-20:]
            assert worker.get(f"/explain/{pir}")["pir"] == pir
        assert worker.request("/pirs/pump/none")[0] == 404


def test_the_answer_names_what_was_rejected_and_a_retry_counts_once(pair):
    worker = pair[0].workers[1]
    good = {"pir": "pump/new", "time": pumps.START, "variable": "Noise", "value": 1}
    body = [good, good | {"time": pumps.START - 1}, {"pir": "other"}, good | {"meta": "x" * 2_000_000}]
    reasons = [(1, "stale"), (2, "unknown-pir"), (3, "too-large")]
    for expected in (reasons, [(0, "duplicate"), *reasons]):
        answer = post(worker, body, headers={"Idempotency-Key": "once"})
        assert [(line["index"], line["reason"]) for line in answer["rejected"]] == expected
    assert worker.get("/pirs/pump/new")["sequence"] == 1


def test_an_override_through_one_worker_is_seen_at_once_through_the_other(pair):
    first, second = pair[0].workers
    post(first, {"pir": "pump/pinned", "variable": "Noise", "value": 1})
    post(first, {"variable": "Meter", "level": "retracted"}, "/overrides/pump/pinned")
    assert [(each["level"], each["pinned"]) for each in second.get("/pirs/pump/pinned")["revised"]] == [
        ("retracted", True)
    ]


def test_events_stream_in_order_and_resume_from_any_of_them(pair):
    site, expected = pair
    wanted = expected["pump/3"]
    (_, lost), *read = islice(follow(site.workers[0], "pir=pump/3&after=nonsense"), len(wanted) + 1)
    assert lost["type"] == "history-lost"
    assert [event for _, event in read] == wanted
    for at in (0, 7, len(wanted) - 2):
        resumed = follow(site.workers[1], "pir=pump/3", {"Last-Event-ID": read[at][0]})
        assert [event for _, event in islice(resumed, len(wanted) - at - 1)] == wanted[at + 1 :]


def test_a_stream_starts_from_now(pair):
    first, second = pair[0].workers
    events = follow(first, "")
    post(second, {"pir": "pump/live", "readings": {"Noise": 90, "Heat": 90}})
    assert [(each["pir"], each["type"]) for _, each in islice(events, 2)] == [
        ("pump/live", "belief-update"),
        ("pump/live", "alert"),
    ]
