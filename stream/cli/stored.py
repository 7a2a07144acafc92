"""How commands reach stored state: in a state file, or on Kafka."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from stream.cli.failure import CannotStart
from stream.cli.kafka_options import Command, state_options
from stream.cli.terminal import say
from stream.service.kafka import KafkaOptions

if TYPE_CHECKING:
    from stream.service.embedded.state_file import StateFile
    from stream.service.kafka.cluster import Cluster

T = TypeVar("T")
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def stored_options(command: Command) -> Command:
    """Passes `state`, `run` and `kafka`."""
    state = click.option("--state", type=FILE, help="A service's state file, or a backup.")
    run = click.option("--run", type=click.IntRange(1, 2**31 - 1), default=1, help="With --broker, the workers' run.")
    return state(run(state_options(command)))


def read_states(state: Path | None, kafka: KafkaOptions | None, run: int) -> Iterator[tuple[str, bytes]]:
    if state:
        with opened(state) as file:
            yield from file.states()
    else:
        from stream.service.kafka.stored import read_all

        yield from on_kafka(kafka, lambda cluster: read_all(cluster, run)).states()


@contextmanager
def opened(path: Path, mode: str = "ro") -> Iterator["StateFile"]:
    from stream.service.embedded.state_file import StateFile

    with file_errors(), closing(StateFile(path, mode)) as file:
        if file.is_partial:
            say(f"{path} was copied while its service ran, or has lost its -wal file, so it lacks the latest changes.")
        yield file


@contextmanager
def file_errors() -> Iterator[None]:
    from stream.service.embedded.state_file import StoreError

    try:
        yield
    except StoreError as error:
        raise CannotStart(str(error)) from None


def on_kafka(kafka: KafkaOptions | None, work: Callable[["Cluster"], Awaitable[T]]) -> T:
    import asyncio

    from aiokafka.errors import KafkaError

    from stream.service.kafka.cluster import Cluster, ClusterError

    if kafka is None:
        raise click.UsageError("Say where the state is, with --state FILE or --broker HOST:PORT.")

    async def connected() -> T:
        async with Cluster(kafka) as cluster:
            return await work(cluster)

    try:
        return asyncio.run(connected())
    except (ClusterError, KafkaError) as error:
        raise CannotStart(str(error)) from None
