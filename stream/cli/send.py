"""`belief-stream send`: put recorded logs on a Kafka topic."""

import signal
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack, aclosing, suppress
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from time import monotonic, sleep
from typing import TYPE_CHECKING

import click
import orjson

from stream.cli.failure import CannotStart
from stream.cli.kafka_options import producer_options
from stream.cli.log_options import log_options
from stream.cli.terminal import ProgressBar, counted, say
from stream.logs import Batch, LogOptions, read_logs
from stream.logs.replay import LATE, warn_of_disorder
from stream.messages.reports import Row
from stream.model import Model, load_models
from stream.service.kafka import KafkaOptions

if TYPE_CHECKING:
    from stream.service.kafka.sender import Record


@click.command("send")
@click.argument("logs", metavar="LOG...", nargs=-1, required=True)
@click.option("--model", type=click.Path(path_type=Path), help="The model that a table, or a feed's messages, are for.")
@click.option("--rate", type=click.FloatRange(0, min_open=True), help="Reports a second.  [default: no limit]")
@producer_options
@log_options
def command(
    logs: tuple[str, ...], model: Path | None, rate: float | None, kafka: KafkaOptions, options: LogOptions
) -> None:
    """Put recorded logs on the topic of reports, which is created if it is missing.

    A LOG holds JSON reports, or is a table in text, Excel or Parquet; - is standard input. Records are keyed by PIR,
    and give the events that `replay` would. With --model, a feed's messages go to its `input.topic`. The exit
    status is 1 if a report was too large to send.
    """
    import asyncio

    models = load_models([model]) if model else []
    with ProgressBar("Sending") as bar:
        sent, left_out = asyncio.run(_send(_checked(read_logs(logs, models, options)), models, kafka, rate, bar))
    for topic, count in (sent or {kafka.reports: 0}).items():
        say(f"Sent {counted(count, 'report')} to {topic}.")
    sys.exit(1 if left_out else 0)


def _checked(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Warns of the first row of a table that goes back in time."""
    latest: dict[str | None, int] = {}
    for batch in batches:
        yield batch
        for origin, row in batch.reports:
            if isinstance(row, Row):
                pir = row.fields.get("pir")
                if row.time < latest.get(pir, 0) - LATE:
                    warn_of_disorder(origin)
                    yield from batches
                    return
                latest[pir] = row.time


async def _send(
    batches: Iterator[Batch], models: Sequence[Model], kafka: KafkaOptions, rate: float | None, bar: ProgressBar
) -> tuple[Counter[str], int]:
    """How many went to each topic, and how many to none. Nothing else runs on the loop, so reading may block it."""
    from stream.service.kafka.cluster import Cluster, ClusterError
    from stream.service.kafka.sender import Sender
    from stream.service.kafka.topics import open_topics

    signal.signal(signal.SIGINT, signal.default_int_handler)  # asyncio's own would not end a wait on a pipe
    sent, left_out = Counter[str](), 0
    feeds = [model.input.topic for model in models if model.input and model.input.topic]
    try:
        async with Cluster(kafka) as cluster, AsyncExitStack() as stack:
            topics = await open_topics(cluster, {name: {} for name in [kafka.reports, *feeds]}, kafka.partitions)
            senders = {
                name: await stack.enter_async_context(aclosing(Sender(cluster, topics[name]))) for name in topics
            }
            for batch in batches:
                for topic, run in groupby(_records(batch, models, kafka.reports), key=itemgetter(0)):
                    sender, records = senders[topic], [record for _, record in run]
                    for origin in [record[0] for record in records if not sender.fits(record)]:
                        say(f"{origin}: too large for the topic {topic}, and left out.")
                        left_out += 1
                    for some in _paced(list(filter(sender.fits, records)), rate):
                        await sender.send(some)
                        sent[topic] += len(some)
                        bar.update(batch.done, batch.total, counted(sent.total(), "report"))
    except ClusterError as error:
        raise CannotStart(f"{error} {counted(sent.total(), 'report')} had been sent." if sent else str(error)) from None
    return sent, left_out


def _records(batch: Batch, models: Sequence[Model], reports: str) -> Iterator[tuple[str, "Record"]]:
    """Each with its topic. A feed's own message goes where the models that map it will read it."""
    from stream.assess import is_report

    mappings = [model.input for model in models if model.input]
    only = models[0].name if len(models) == 1 and models[0].input is None else None
    for origin, payload in batch.reports:
        if origin in batch.faults:
            say(f"{origin}: {batch.faults[origin]}")
        value = payload if isinstance(payload, bytes) else payload.as_json()
        fields: object = value
        with suppress(ValueError):  # the service will say what is wrong with it
            fields = orjson.loads(value)
        pir = fields.get("pir", only) if isinstance(fields, dict) else None
        feeds = {each.topic or reports for each in mappings if not is_report(fields, each)}
        if feeds and "/" not in str(pir) and pir not in [model.name for model in models]:
            pir = None  # a motion sensor's reading
        for topic in feeds or [reports]:
            yield topic, (origin, pir if isinstance(pir, str) else None, value)


def _paced(records: list["Record"], rate: float | None) -> Iterator[list["Record"]]:
    if rate is None:
        yield records
        return
    step, started = max(1, round(rate / 100)), monotonic()
    for first in range(0, len(records), step):
        yield records[first : first + step]
        sleep(max(0, started + min(first + step, len(records)) / rate - monotonic()))
