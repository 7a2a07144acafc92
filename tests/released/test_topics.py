"""The Kafka topics that a release's worker left, through a worker."""

import asyncio
import json

import pytest
from aiokafka import AIOKafkaProducer

from tests.kafka.site import Site, eventually
from tests.released.release import assert_kept_reports, assert_same_events, assert_serves
from tests.shared import require


@pytest.fixture
def site(broker, release, tmp_path):
    """Its topics hold the release's records. With no committed offsets, only checkpoints say what was read."""
    require("kcat")
    left = json.loads(release.unzipped("topics.json.gz"))
    with Site(broker, tmp_path) as made:
        for topic in left["topics"]:
            made.create(topic, left["partitions"], cleanup_policy="compact" if topic.endswith("-state") else "delete")
        asyncio.run(write_back(made, left))
        yield made


async def write_back(site, left):
    """The records take today's timestamps, or retention would delete them, and the site's prefix in topics' names."""

    def encoded(text):
        return text.replace(left["prefix"], site.prefix).encode("latin-1")

    async with AIOKafkaProducer(
        bootstrap_servers=site.broker, transactional_id=site.prefix, retry_backoff_ms=20
    ) as producer:
        for topic, records in left["topics"].items():
            for run in transactions(records):
                async with producer.transaction():
                    sent = [
                        await producer.send(
                            site.prefix + topic,
                            encoded(record["payload"]),
                            encoded(record["key"]),
                            record["partition"],
                            headers=[(name, encoded(value)) for name, value in record["headers"].items()],
                        )
                        for record in run
                    ]
                assert [(await each).offset for each in sent] == [record["offset"] for record in run]


def transactions(records):
    """Runs of consecutive offsets. A commit's marker takes up the offset after each, as it did for the release."""
    runs, expected = [], None
    for record in sorted(records, key=lambda record: (record["partition"], record["offset"])):
        if (record["partition"], record["offset"]) != expected:
            runs.append([])
        runs[-1].append(record)
        expected = record["partition"], record["offset"] + 1
    return runs


def in_order(events):
    """Rejections have a topic of their own and no sequence, so they go last."""
    return sorted(events, key=lambda event: event["sequence"] or float("inf"))


def test_a_worker_takes_over_and_assesses_nothing_twice(release, site):
    worker = site.serve(release.model, *release.options).ready()
    assert_serves(worker, release.answers["opened"])

    # Earlier reports that were read again would give rejections, since each has an id and a time.
    assert worker.request("/reports", release.continuation)[0] == 200
    site.drain(run=release.run)
    assert_same_events(in_order(site.events()), in_order(release.answers["events"]))
    assert worker.metric("reports_total") == len(release.continuation.splitlines())
    assert worker.metric("forwarded_total") == 0
    assert_serves(worker, release.answers["continued"])


def test_a_changed_model_keeps_the_reports(release, site, tmp_path):
    opened = release.answers["opened"]
    worker = site.serve(release.changed_model(tmp_path), *release.options).ready()
    still_open = sorted(pir for pir, released in opened.items() if not released["summary"]["closed"])
    eventually(lambda: len(site.events("belief-updates")) >= len(still_open), patience=60)
    updates = sorted((event["pir"], event["cause"]) for event in site.events("belief-updates"))
    assert updates == [(pir, "model") for pir in still_open]
    for pir, released in opened.items():
        assert_kept_reports(worker.get(f"/pirs/{pir}"), released["status"])
