"""The order of records and the sharing of shards, with no broker."""

import json
import random
from types import SimpleNamespace

import pytest
from aiokafka import TopicPartition

from stream.service.kafka.assignor import share_out
from stream.service.kafka.inbox import Inbox
from stream.service.kafka.records import InputRecord

HOME, FORWARDED = TopicPartition("reports", 0), TopicPartition("forwarded", 0)


def record(source, position, written_to, offset, timestamp):
    return InputRecord(source, position, written_to, offset, timestamp, None, b"", "", [SimpleNamespace(time=0)])


def test_a_forwarded_record_overtakes_a_newer_one_that_is_waiting():
    inbox = Inbox({})
    inbox.add([record(HOME, 0, HOME, 0, timestamp=20)], due=5)
    assert not list(inbox.release(4))
    other = TopicPartition("reports", 1)
    inbox.add([record(FORWARDED, 0, other, 0, timestamp=10), record(FORWARDED, 1, other, 1, timestamp=30)], due=9)
    assert [each.timestamp for each in inbox.release(5)] == [10, 20]
    assert [each.timestamp for each in inbox.release(9)] == [30]


@pytest.mark.parametrize("seed", range(50))
def test_through_any_restarts_each_record_leaves_once_and_in_its_partitions_order(seed):
    chance = random.Random(seed)
    partitions = [TopicPartition("reports", chance.randrange(1, 4)) for _ in range(60)]
    logs = {
        HOME: [record(HOME, n, HOME, n, chance.randrange(50)) for n in range(30)],
        FORWARDED: [
            record(FORWARDED, n, p, partitions[:n].count(p), chance.randrange(50)) for n, p in enumerate(partitions)
        ],
    }
    inbox, left = Inbox({}), []
    for now in range(200):
        for source, log in logs.items():
            start = inbox.positions.get(source, 0)
            if read := log[start : start + chance.randrange(12)]:
                inbox.add([each for each in read if inbox.is_new(each) or not inbox.was_assessed(each)], now + 2)
                inbox.advance(source, read[-1].position + 1)
        left += inbox.release(now)
        if chance.random() < 0.3:
            inbox = Inbox(json.loads(json.dumps(inbox.checkpoint())))
    assert len(left) == 90
    for written_to in {HOME, *partitions}:
        offsets = [each.offset for each in left if each.written_to == written_to]
        assert offsets == list(range(len(offsets)))


def test_forwarded_records_of_a_topic_that_was_made_anew_are_not_taken_for_the_old_ones():
    other, inbox = TopicPartition("reports", 1), Inbox({})
    old, new = record(FORWARDED, 0, other, 99, timestamp=1), record(FORWARDED, 1, other, 0, timestamp=2)
    inbox.add([old], due=0)
    inbox.add([new], due=9)
    inbox.advance(FORWARDED, 2)
    assert list(inbox.release(0)) == [old]
    restarted = Inbox(json.loads(json.dumps(inbox.checkpoint())))
    assert (restarted.was_assessed(old), restarted.was_assessed(new)) == (True, False)


@pytest.mark.parametrize("size", [1, 4, 7, 32])
def test_shares_are_even_and_a_newcomer_takes_only_what_it_must(size):
    had = {}
    for member in "edcba":
        shares = share_out(size, {**had, member: []})
        assert sorted(shard for share in shares.values() for shard in share) == list(range(size))
        assert max(map(len, shares.values())) - min(map(len, shares.values())) <= 1
        assert all(shares[old] <= set(had[old]) for old in had)
        had = {name: sorted(share) for name, share in shares.items()}


def test_a_shard_that_two_members_claim_goes_to_one():
    assert share_out(4, {"woken": [0, 1], "other": [0, 1, 2, 3]}) == {"other": {0, 1}, "woken": {2, 3}}
