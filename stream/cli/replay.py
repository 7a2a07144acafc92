"""`belief-stream replay`: assess recorded logs, with no broker."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from time import monotonic

import click

from stream.assess import Assessor
from stream.cli.collector import collect_rarely
from stream.cli.event_options import run_option, watch_option
from stream.cli.event_table import event_writer, format_option
from stream.cli.failure import CannotStart
from stream.cli.log_options import log_options
from stream.cli.terminal import ProgressBar, counted, say, say_if_compiling
from stream.logs import Batch, LogOptions, Replay, read_logs
from stream.logs.replay import Assessed
from stream.messages.events import Event
from stream.messages.rejection import HARMLESS
from stream.model import load_models

_HELD_EVENTS, _HELD_SECONDS = 128, 0.1  # before they are written
_INTERRUPTED, _PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE


@click.command("replay")
@click.argument("model", type=click.Path(path_type=Path))
@click.argument("logs", metavar="LOG...", nargs=-1, required=True)
@watch_option
@run_option
@click.option("--sort", is_flag=True, help="Hold all the logs in memory, and assess their reports in time order.")
@format_option
@log_options
def command(
    model: Path, logs: tuple[str, ...], watch: list[str] | None, run: int, form: str, options: LogOptions
) -> None:
    """Assess recorded logs against MODEL, a file or a folder of them.

    A LOG holds JSON reports, or is a table in text, Excel or Parquet; - is standard input. Events go to standard
    output. The exit status is 1 if a report was rejected for a reason other than being a duplicate or stale.
    """
    models = load_models([model], watch)
    batches = read_logs(logs, models, options)
    say_if_compiling(*models)
    assessor = Assessor(models, run=run, zone=options.clock(), date_order=options.date_order)
    collect_rarely()
    bar = ProgressBar("Replaying")
    replay, output = Replay(assessor, options.sort), _Output(assessor, event_writer(form), bar)
    try:
        with bar:
            for batch in batches:
                output.follow(replay.assess(batch), batch)
            output.follow(replay.finish())
            output.publish(replay.pass_time())
    except KeyboardInterrupt:
        say(f"Interrupted. {output.summary()}")
        sys.exit(_INTERRUPTED)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python tries again as it exits
        if isinstance(error, BrokenPipeError):
            sys.exit(_PIPE_CLOSED)
        raise CannotStart(f"The events cannot be written: {error.strerror}.") from None
    say(output.summary())
    for reason, first in output.first_rejected.items():
        say(f"  {output.rejected[reason]:,} {reason}, first at {first}")
    sys.exit(1 if output.rejected.keys() - HARMLESS else 0)


class _Output:
    """Writes the events, counts them, and shows progress."""

    def __init__(self, assessor: Assessor, write: Callable[[Sequence[Event]], None], bar: ProgressBar) -> None:
        self._assessor, self._write, self._bar = assessor, write, bar
        self._started = monotonic()
        self._reports = self._bytes = 0
        self._events = Counter[str]()
        self.rejected = Counter[str]()
        self.first_rejected: dict[str, str] = {}

    def follow(self, assessed: Iterable[Assessed], batch: Batch | None = None) -> None:
        held: list[Event] = []
        before, done, due = self._reports, 0, monotonic() + _HELD_SECONDS
        for done, (_, events) in enumerate(assessed, 1):
            held += events
            if len(held) >= _HELD_EVENTS or monotonic() > due:
                self._reports = before + done
                self._show_progress(batch, done)
                self.publish(held)
                held, due = [], monotonic() + _HELD_SECONDS
        self._reports = before + done
        self._show_progress(batch, done)
        self.publish(held)
        self._bytes = batch.done if batch else self._bytes

    def _show_progress(self, batch: Batch | None, done: int) -> None:
        if batch and batch.reports:
            position = self._bytes + (batch.done - self._bytes) * min(1, done / len(batch.reports))
            self._bar.update(position, batch.total, counted(self._reports, "report"))

    def publish(self, events: list[Event]) -> None:
        self._events["belief-update"] += len(events)
        for event in events:
            if event["type"] != "belief-update":
                self._events["belief-update"] -= 1
                self._events[event["status"] if event["type"] == "alert" else event["type"]] += 1
                if event["type"] == "rejected-report":
                    self.rejected[event["reason"]] += 1
                    self.first_rejected.setdefault(event["reason"], f"{event['origin']}: {event['message']}")
        with self._bar.lifted():
            self._write(events)
            sys.stdout.flush()

    def summary(self) -> str:
        nouns = {"belief-update": "update", "revised-default": "revision", "firing": "alert"}
        events = ", ".join(counted(self._events[kind], noun) for kind, noun in nouns.items())
        return (
            f"{counted(self._reports, 'report')} on {counted(len(self._assessor.pirs), 'PIR')} "
            f"in {monotonic() - self._started:.1f} s: {events}, {self.rejected.total():,} rejected."
        )
