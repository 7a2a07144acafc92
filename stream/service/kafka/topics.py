"""The topics: created where they are missing, and checked where they are not."""

import asyncio
import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

from aiokafka import TopicPartition, errors
from aiokafka.admin import NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.partitioner import murmur2

from stream.service.kafka.cluster import Cluster, ClusterError
from stream.service.kafka.options import DEFAULT_PARTITIONS

MAX_RECORD_BYTES = 8_000_000
MIN_TOPIC_BYTES = 128 << 10
"""Room for any rejection."""
SLACK = 8192
"""Room enough for a record's framing and its short headers."""
_REPLICAS = 3
_ESSENTIAL = {"cleanup.policy"}
_REFUSED_SETTINGS = (
    errors.PolicyViolationError,
    errors.InvalidConfigurationError,
    errors.InvalidReplicationFactorError,
)
_ROOMY = {"max.message.bytes": str(8 << 20)}
# Kafka never compacts the segment being written, and keeps transactions' markers for delete.retention.ms.
# Both are small here, so that what a worker reads to recover follows the number of PIRs.
_COMPACTED = _ROOMY | {
    "cleanup.policy": "compact",
    "compression.type": "snappy",
    "segment.bytes": str(16 << 20),
    "segment.ms": "300000",
    "min.cleanable.dirty.ratio": "0.2",
    "delete.retention.ms": "300000",
}
_log = logging.getLogger(__name__)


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
    compression: str | None = None

    @property
    def partitions(self) -> list[TopicPartition]:
        return [TopicPartition(self.name, number) for number in range(self.size)]

    @cached_property
    def room(self) -> int:
        """For one record's key, value and long headers."""
        return min(self.max_bytes - SLACK, MAX_RECORD_BYTES)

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


async def open_layout(cluster: Cluster, run: int, feeds: Iterable[str], shards: int | None = None) -> Layout:
    options = cluster.options
    group = options.group_of(run)
    state, forwarded = f"{group}-state", f"{group}-forwarded"
    inputs = tuple(dict.fromkeys([options.reports, *feeds]))
    if looped := {*inputs} & {state, forwarded, *options.outputs.values()}:
        raise ClusterError(f"The topic {min(looped)} cannot be both read and written.")
    sizes = await topic_sizes(cluster)
    size = sizes.get(state) or sizes.get(forwarded) or shards or options.partitions or sizes.get(options.reports)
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
    for topic in (topics[name] for name in (state, forwarded, *options.outputs.values())):
        if topic.max_bytes < MIN_TOPIC_BYTES:
            raise ClusterError(
                f"The topic {topic.name} has max.message.bytes={topic.max_bytes}. Set it to {MIN_TOPIC_BYTES} or more."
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
        brokers = len((await cluster.retry(cluster.admin.describe_cluster, "counting brokers"))["brokers"])
        for name in sorted(missing):
            await _create(cluster, name, size or DEFAULT_PARTITIONS, wanted[name], brokers)
    return await cluster.within(_describe(cluster, list(wanted)), "waiting for new topics")


async def _create(cluster: Cluster, name: str, size: int, settings: dict[str, str], brokers: int) -> None:
    """Managed clusters forbid some settings, each its own. Those that only tune a topic are then left out."""

    async def refusal(replicas: int, settings: dict[str, str], trial: bool = True) -> str | None:
        topic = NewTopic(name, size, 1, topic_configs=settings)
        topic.replication_factor = replicas  # NewTopic's constructor does not accept -1, the broker's default
        answer = await cluster.retry(lambda: cluster.admin.create_topics([topic], None, trial), "creating topics")
        ((_, code, message),) = answer.topic_errors
        if (error := errors.for_code(code)) in (errors.NoError, errors.TopicAlreadyExistsError):
            return None
        if error is errors.TopicAuthorizationFailedError:
            raise ClusterError(f"Cannot create the topic {name}: that needs the ACL Create. Grant it, or create it.")
        if error not in _REFUSED_SETTINGS:
            raise ClusterError(f"Cannot create the topic {name}: {message or error.message}")
        return str(message or error.message)

    replicas = cluster.options.replication_factor or min(brokers, _REPLICAS)
    if replicas >= _REPLICAS:  # or a commit that only the leader had could be lost with it
        settings = settings | {"min.insync.replicas": "2"}
    if not await refusal(replicas, settings, trial=False):
        return
    kept = {key: value for key, value in settings.items() if key in _ESSENTIAL}
    if not cluster.options.replication_factor and await refusal(replicas, kept):
        replicas, settings = -1, {key: value for key, value in settings.items() if key != "min.insync.replicas"}
    for key, value in settings.items():
        if not await refusal(replicas, kept | {key: value}):
            kept[key] = value
    if why := await refusal(replicas, kept, trial=False):
        raise ClusterError(f"Cannot create the topic {name}: {why}")
    if refused := sorted(settings.keys() - kept.keys()):
        _log.warning("The topic %s has the cluster's own %s, since it refused ours.", name, ", ".join(refused))


async def _describe(cluster: Cluster, names: list[str]) -> dict[str, Topic]:
    asked = dict.fromkeys(["max.message.bytes", "cleanup.policy", "compression.type"])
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
                topics[name] = Topic(
                    name,
                    sizes[name],
                    int(found["max.message.bytes"]),
                    found["cleanup.policy"],
                    found.get("compression.type"),
                )
        if len(topics) == len(names):
            return topics
        await asyncio.sleep(0.05)
