"""`belief-stream state`: look at stored PIRs, drop one, and back them up."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click
import orjson

from stream.assess import StateError, is_fleet, summarise
from stream.cli.failure import CannotStart
from stream.cli.kafka_options import restore_options
from stream.cli.stored import FILE, file_errors, on_kafka, opened, read_states, stored_options
from stream.cli.terminal import counted, harmless, say
from stream.service.embedded.state_file import new_backup
from stream.service.kafka import KafkaOptions, stored


@click.group("state")
def command() -> None:
    """Look at and repair stored state, in a state file or on Kafka. The service may be running."""


@command.command("list")
@click.option("--json", "as_json", is_flag=True, help="Write a line of JSON for each.")
@stored_options
def list_pirs(as_json: bool, state: Path | None, kafka: KafkaOptions | None, run: int) -> None:
    """List the PIRs, with the cause for each that is damaged."""
    lines = sorted((_line(pir, saved) for pir, saved in read_states(state, kafka, run)), key=lambda line: line["pir"])
    lines = [line for line in lines if not (is_fleet(line["pir"]) and line.get("revised") == 0)]  # it orders nothing
    if as_json:
        for line in lines:
            click.echo(orjson.dumps(line))
        return
    width = max((len(harmless(line["pir"])) for line in lines), default=3)
    click.echo(f"{'PIR':<{width}}  {'BYTES':>9}  {'SEQUENCE':>8}  {'TIME':<20}  STATUS")
    for line in lines:
        firing = f", firing {', '.join(line['firing'])}" if line.get("firing") else ""
        kind = "the record of sources" if is_fleet(line["pir"]) else "closed" if line.get("closed") else "open"
        status = f"damaged: {line['damaged']}" if "damaged" in line else kind + firing
        time = f"{line['time'][:19]}Z" if "time" in line else "-"
        numbers = f"{line['bytes']:>9,}  {line.get('sequence', '-'):>8}"
        click.echo(f"{harmless(line['pir']):<{width}}  {numbers}  {time:<20}  {harmless(status)}")


def _line(pir: str, saved: bytes) -> dict[str, Any]:
    try:
        return {**summarise(pir, saved), "bytes": len(saved)}
    except StateError as error:
        return {"pir": pir, "bytes": len(saved), "damaged": str(error)}


@command.command()
@click.argument("pir")
@stored_options
def show(pir: str, state: Path | None, kafka: KafkaOptions | None, run: int) -> None:
    """Print what is stored for a PIR: JSON, unless it is damaged."""
    if (saved := next((each for name, each in read_states(state, kafka, run) if name == pir), None)) is None:
        raise _no_such(pir)
    click.echo(harmless(saved.decode(errors="backslashreplace")) if sys.stdout.isatty() else saved)


@command.command()
@click.argument("pir")
@stored_options
def drop(pir: str, state: Path | None, kafka: KafkaOptions | None, run: int) -> None:
    """Delete a PIR. Its next report starts it afresh, under sequences that it has not used.

    No event is sent. To end a sound PIR, and resolve its alerts, send it a report with "close": true.
    """
    if state:
        with opened(state, "rw") as file:
            found = file.drop(pir)
    else:
        found = on_kafka(kafka, lambda cluster: stored.drop(cluster, run, pir))
    if not found:
        raise _no_such(pir)
    say(f"Dropped {pir}.")


@command.command()
@click.argument("target", metavar="FILE", type=click.Path(dir_okay=False, path_type=Path))
@stored_options
def backup(target: Path, state: Path | None, kafka: KafkaOptions | None, run: int) -> None:
    """Write all the state to a new FILE, which `serve --state` and `state restore` take."""
    if state:
        with opened(state) as file:
            file.back_up(target)
    else:
        with file_errors(), new_backup(target) as copy:
            saved = on_kafka(kafka, lambda cluster: stored.read_all(cluster, run, whole=True))
            copy.fill(run, dict(saved.states()), saved.checkpoints)
    with opened(target) as file:
        say(f"Backed up {_how_many(name for name, _ in file.states())} to {target}.")


@command.command()
@click.argument("source", metavar="FILE", type=FILE)
@restore_options
def restore(source: Path, kafka: KafkaOptions) -> None:
    """Put a backup on Kafka, where its run has no state yet. A state file is restored by serving its backup."""
    with opened(source) as file:
        run, states, checkpoints = file.run, dict(file.states()), file.checkpoints()
    on_kafka(kafka, lambda cluster: stored.restore(cluster, run, states, checkpoints))
    say(f"Restored {_how_many(states)}. Start the workers with --run {run}.")


def _how_many(names: Iterable[str]) -> str:
    return counted(sum(not is_fleet(name) for name in names), "PIR")


def _no_such(pir: str) -> CannotStart:
    return CannotStart(harmless(f"There is no PIR {pir!r}; `belief-stream state list` lists them."))
