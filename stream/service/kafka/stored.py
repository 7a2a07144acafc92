"""What an operator may do with a run's state topic, whether or not workers are running on it."""

import asyncio
from collections.abc import Mapping

from aiokafka.errors import KafkaError

from stream.service.kafka.cluster import Cluster, ClusterError
from stream.service.kafka.inbox import Inbox
from stream.service.kafka.saved import SavedStates
from stream.service.kafka.shard import Shard, checked, link_in
from stream.service.kafka.topics import Layout, open_layout, open_topics, topic_sizes
from stream.service.sequences import last_sequence, past_every_sequence, resumed

_ATTEMPTS = 5


async def read_all(cluster: Cluster, run: int, whole: bool = False) -> SavedStates:
    """With `whole`, each shard is as of one of its commits."""
    state = (await _existing(cluster, run)).state
    saved = SavedStates(cluster, state)
    for _ in range(3):  # during a long pass, compaction may remove a record for one that is past the pass's end
        await saved.catch_up(range(state.size), whole)
    return saved


async def drop(cluster: Cluster, run: int, pir: str) -> bool:
    """False if there is no such PIR. The shard's worker is fenced out, and claims it again without the PIR."""
    layout = await _existing(cluster, run)
    number, saved = layout.state.number_for(pir), SavedStates(cluster, layout.state)
    for attempt in range(_ATTEMPTS):
        await saved.catch_up([number])  # first, so that the worker is kept out only for a moment
        if pir not in saved.pirs:
            return attempt > 0
        shard = await Shard.claim(cluster, layout, number, saved)
        try:
            if found := saved.pirs.get(pir):
                shard.forget(pir, last_sequence(pir, found.state))
            await cluster.within(shard.commit(), f"dropping {pir}")
            return True
        except KafkaError:  # the worker was quicker
            await asyncio.sleep(1)
        finally:
            await cluster.stop(shard.producer)
    raise ClusterError(f"A worker kept taking shard {number} back, so {pir} was not dropped. Try again.")


async def restore(cluster: Cluster, run: int, states: Mapping[str, bytes], checkpoints: Mapping[int, bytes]) -> None:
    """Fill a state topic that no worker has used. Without checkpoints, the input is read from its start."""
    layout, floor = await open_layout(cluster, run, (), len(checkpoints) or None), past_every_sequence()
    await (saved := SavedStates(cluster, layout.state)).catch_up(range(layout.state.size))
    if saved.checkpoints or saved.pirs:
        raise ClusterError(f"{layout.state.name} is in use. Stop its workers and delete it, and then restore.")
    positions = {number: checked(each, layout) for number, each in checkpoints.items()}
    for number in range(layout.state.size):
        shard = await Shard.claim(cluster, layout, number, saved)
        try:
            shard.floor, shard.inbox = floor, Inbox(positions.get(number, {}))
            shard.link = link_in(positions.get(number, {}))
            for pir, state in states.items():
                if layout.state.number_for(pir) == number:
                    shard.store(pir, resumed(pir, state, floor))
            await cluster.within(shard.commit(), f"writing to {layout.state.name}")
        finally:
            await cluster.stop(shard.producer)


async def _existing(cluster: Cluster, run: int) -> Layout:
    """A layout of the state topic alone, so that nothing is created."""
    group = cluster.options.group_of(run)
    if (name := f"{group}-state") not in await topic_sizes(cluster):
        raise ClusterError(f"There is no topic {name}. Give the workers' --run, --group and --prefix.")
    state = (await open_topics(cluster, {name: {}}, None))[name]
    return Layout(group, state, (), state, state, {})
