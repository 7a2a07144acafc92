"""The topics: created where they are missing, and checked where they are not."""

import asyncio
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache

from aiokafka import TopicPartition, errors
from aiokafka.admin import NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.partitioner import murmur2

from stream.service.kafka.cluster import Cluster, ClusterError
from stream.service.kafka.options import DEFAULT_PARTITIONS

MAX_RECORD_BYTES = 8_000_000
_ROOMY = {"max.message.bytes": str(8 << 20)}
# Kafka never compacts the segment being written, and keeps transactions' markers for delete.retention.ms.
# Both are small here, so that what a worker reads to recover follows the number of PIRs.
_COMPACTED = _ROOMY | {
    "cleanup.policy": "compact",
    "segment.bytes": str(16 << 20),
    "segment.ms": "300000",
    "min.cleanable.dirty.ratio": "0.2",
    "delete.retention.ms": "300000",
}


@lru_cache(maxsize=1 << 17)
def _hash(pir: str) -> int:
    return int(murmur2(pir.encode()) & 0x7FFFFFFF)


@dataclass(frozen=True, eq=False)
class Topic:
    name: str
    size: int
    """How many partitions it had when it was opened."""
    max_bytes: int
    cleanup: str

    @property
    def partitions(self) -> list[TopicPartition]:
        return [TopicPartition(self.name, number) for number in range(self.size)]

    def number_for(self, pir: str) -> int:
        """The partition that Java's and aiokafka's producers choose for this key."""
        return _hash(pir) % self.size


@dataclass(frozen=True)
class Layout:
    """What one run of a group of workers reads and writes. A PIR's shard is its partition of `state`."""

    group: str
    reports: Topic
    inputs: tuple[str, ...]
    state: Topic
    forwarded: Topic
    outputs: Mapping[str, Topic]
    """By type of event."""

    def shard_of(self, partition: TopicPartition) -> int:
        """The shard that reads a partition of an input topic or of `forwarded`."""
        return int(partition.partition % self.state.size)


async def open_layout(cluster: Cluster, run: int, feeds: Iterable[str]) -> Layout:
    options = cluster.options
    group = f"{options.prefix}{options.group}-run{run}"
    state, forwarded = f"{group}-state", f"{group}-forwarded"
    inputs = tuple(dict.fromkeys([options.reports, *feeds]))
    if looped := {*inputs} & {state, forwarded, *options.outputs.values()}:
        raise ClusterError(f"The topic {min(looped)} cannot be both read and written.")
    sizes = await topic_sizes(cluster)
    size = sizes.get(state) or sizes.get(forwarded) or options.partitions or sizes.get(options.reports)
    wanted = {name: {} if name in inputs else _ROOMY for name in (*inputs, forwarded, *options.outputs.values())}
    topics = await open_topics(cluster, wanted | {state: _COMPACTED}, size)
    if topics[state].cleanup != "compact":
        raise ClusterError(
            f"The state topic {state} has cleanup.policy={topics[state].cleanup}, under which Kafka would delete "
            "the state of quiet PIRs. Set cleanup.policy=compact."
        )
    if "compact" in topics[forwarded].cleanup:
        raise ClusterError(f"The topic {forwarded} is compacted, which would drop reports. Set cleanup.policy=delete.")
    if topics[state].size != topics[forwarded].size:
        raise ClusterError(
            f"The state topic {state} has {topics[state].size} partitions, but {forwarded} has "
            f"{topics[forwarded].size}. They must be equal, and never change: raise --run to start afresh."
        )
    outputs = {kind: topics[name] for kind, name in options.outputs.items()}
    return Layout(group, topics[options.reports], inputs, topics[state], topics[forwarded], outputs)


async def topic_sizes(cluster: Cluster) -> dict[str, int]:
    """All topics are asked for: naming a missing one could have the broker create it with the wrong settings."""
    described = await cluster.retry(cluster.admin.describe_topics, "listing topics")
    return {topic["topic"]: len(topic["partitions"]) for topic in described}


async def open_topics(cluster: Cluster, wanted: Mapping[str, dict[str, str]], size: int | None) -> dict[str, Topic]:
    """`wanted` has the settings, and `size` the number of partitions, for those that have to be created."""
    if missing := wanted.keys() - await topic_sizes(cluster):
        new = [NewTopic(name, size or DEFAULT_PARTITIONS, 1, topic_configs=wanted[name]) for name in sorted(missing)]
        for topic in new:
            topic.replication_factor = -1  # the broker's default, which NewTopic's constructor does not accept
        response = await cluster.retry(lambda: cluster.admin.create_topics(new), "creating topics")
        for name, code, message in response.topic_errors:
            if code and errors.for_code(code) is not errors.TopicAlreadyExistsError:
                raise ClusterError(f"Cannot create the topic {name}: {message or errors.for_code(code).message}")
    return await cluster.within(_describe(cluster, list(wanted)), "waiting for new topics")


async def _describe(cluster: Cluster, names: list[str]) -> dict[str, Topic]:
    asked = dict.fromkeys(["max.message.bytes", "cleanup.policy"])
    resources = [ConfigResource(ConfigResourceType.TOPIC, name, asked) for name in names]
    topics: dict[str, Topic] = {}
    while True:
        sizes = await topic_sizes(cluster)
        [response] = await cluster.retry(lambda: cluster.admin.describe_configs(resources), "describing topics")
        for code, _, _, name, entries in response.resources:
            if code and not errors.for_code(code).retriable:
                raise ClusterError(f"Cannot read the settings of the topic {name}: {errors.for_code(code).message}.")
            if not code and sizes.get(name):
                found = {entry[0]: entry[1] for entry in entries}
                topics[name] = Topic(name, sizes[name], int(found["max.message.bytes"]), found["cleanup.policy"])
        if len(topics) == len(names):
            return topics
        await asyncio.sleep(0.05)
