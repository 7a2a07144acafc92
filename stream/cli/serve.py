"""`belief-stream serve`: assess live reports, on Kafka or on a state file."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from stream.assess import CACHE_BYTES, LATENESS, MAX_AHEAD, Assessor
from stream.cli.collector import collect_rarely
from stream.cli.event_options import run_option, watch_option
from stream.cli.kafka_options import kafka_options
from stream.cli.listening import listening_options, serve_on_file
from stream.cli.log_options import date_order_option, read_zone
from stream.cli.terminal import say_if_compiling
from stream.messages.times import SECOND, format_duration, parse_duration
from stream.model import load_models
from stream.service import kafka as worker
from stream.service.alertmanager import deliver, endpoint
from stream.service.backend import Backend
from stream.service.companions import Job, companions
from stream.service.embedded import HISTORY_BYTES
from stream.service.http.server import Listener
from stream.service.sequences import KEEP_CLOSED

_MEBIBYTES = click.IntRange(1, 2**30)


def _urls(context: click.Context, option: click.Parameter, urls: tuple[str, ...]) -> tuple[str, ...]:
    try:
        for url in urls:
            endpoint(url)
    except ValueError as error:
        raise click.BadParameter(f"{error}.") from None
    return urls


@click.command("serve")
@click.argument("models", metavar="MODEL...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--state", type=click.Path(dir_okay=False, path_type=Path), help="Run with no broker, on this SQLite file."
)
@click.option(
    "--history", metavar="MIB", type=_MEBIBYTES, default=HISTORY_BYTES >> 20, help="Of events kept in --state."
)
@click.option(
    "--alertmanager",
    metavar="URL",
    multiple=True,
    envvar="BELIEF_STREAM_ALERTMANAGER",
    show_envvar=True,
    callback=_urls,
    help="Deliver alerts to it. May be repeated.",
)
@run_option
@watch_option
@click.option(
    "--cache", metavar="MIB", type=_MEBIBYTES, default=CACHE_BYTES >> 20, help="Of memory for caches of inference."
)
@click.option(
    "--lateness",
    metavar="DURATION",
    type=parse_duration,
    default=f"{LATENESS // SECOND}s",
    help="How late a silent PIR's reports may be.",
)
@click.option(
    "--max-ahead",
    metavar="DURATION",
    type=parse_duration,
    default=f"{MAX_AHEAD // SECOND}s",
    help="How far ahead a report may be dated.",
)
@click.option(
    "--keep-closed",
    metavar="DURATION",
    type=parse_duration,
    default=format_duration(KEEP_CLOSED),
    help="How long a closed PIR is remembered.",
)
@click.option(
    "--timezone", "zone", metavar="ZONE", callback=read_zone, help="Of times that name none.  [default: rejected]"
)
@date_order_option
@kafka_options
@listening_options
def command(
    models: tuple[Path, ...],
    state: Path | None,
    history: int,
    alertmanager: tuple[str, ...],
    watch: list[str] | None,
    cache: int,
    keep_closed: int,
    kafka: worker.KafkaOptions | None,
    listener: Listener,
    **settings: Any,
) -> None:
    """Assess live reports against each MODEL, a file or a folder of them. Give either --state or --broker.

    Either way it answers HTTP, with a console at /. SIGTERM finishes what is under way, and exits with status 0.
    """
    if (state is None) == (kafka is None):
        raise click.UsageError("Give either --state FILE, to run with no broker, or --broker HOST:PORT.")
    loaded = load_models(models, watch)
    say_if_compiling(*loaded)
    assessor = Assessor(loaded, cache_bytes=cache << 20, **settings)

    async def announce(backend: Backend) -> None:
        click.echo(f"Serving {listener.url}")

    jobs: list[Job] = [announce, partial(deliver, urls=alertmanager)] if alertmanager else [announce]
    beside = companions(listener, assessor.models, jobs)
    collect_rarely()
    if state is not None:
        serve_on_file(assessor, state, beside, history_bytes=history << 20, keep_closed=keep_closed)
    elif kafka is not None:
        sys.exit(worker.serve(assessor, kafka, beside, keep_closed))
