"""`belief-stream watch`: follow the events on Kafka."""

import os
import sys
from contextlib import aclosing

import click

from stream.cli.event_table import event_writer, format_option
from stream.cli.failure import CannotStart
from stream.cli.kafka_options import consumer_options
from stream.cli.terminal import say
from stream.service.kafka import KafkaOptions

_TYPES = list(KafkaOptions(broker="").outputs)


@click.command("watch")
@click.option("--pir", help="Only this PIR's events.")
@click.option("--type", "types", type=click.Choice(_TYPES), multiple=True, help="Only these events. May be repeated.")
@click.option("--new", is_flag=True, help="Leave out the events that are already there.")
@click.option("--follow/--no-follow", default=True, help="Wait for more events, or stop at the end.")
@format_option
@consumer_options
def command(pir: str | None, types: tuple[str, ...], new: bool, follow: bool, form: str, kafka: KafkaOptions) -> None:
    """Show the events on Kafka, from the oldest that are kept, with each PIR's in order."""
    import asyncio

    from aiokafka.errors import KafkaError

    from stream.service.backend import OLDEST
    from stream.service.kafka.cluster import Cluster, ClusterError
    from stream.service.kafka.feed import Feed
    from stream.service.kafka.topics import open_topics, topic_sizes

    write, shown = event_writer(form), types or _TYPES
    names = {kafka.outputs[kind]: dict[str, str]() for kind in shown}

    async def watch() -> None:
        async with Cluster(kafka) as cluster:
            if missing := ", ".join(sorted(names.keys() - await topic_sizes(cluster))):
                if not follow:
                    raise ClusterError(f"No worker has created these topics yet: {missing}.")
                say(f"Waiting for a worker to create {missing}.")
                while names.keys() - await topic_sizes(cluster):
                    await asyncio.sleep(0.5)
            feed = Feed(cluster, (await open_topics(cluster, names, None)).values())
            async with aclosing(feed.follow(None if new and not missing else OLDEST, pir, follow)) as pages:
                async for page in pages:
                    write([event for _, event in page.events if event["type"] in shown])
                    sys.stdout.flush()

    try:
        asyncio.run(watch())
    except (ClusterError, KafkaError) as error:
        raise CannotStart(str(error)) from None
    except KeyboardInterrupt:
        pass
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python tries again as it exits
