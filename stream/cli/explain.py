"""`belief-stream explain`: replay a log up to some point, and say why a PIR's answer is what it is."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click
import orjson

from stream.assess import Assessor, Report, Unusable, is_fleet
from stream.cli.event_options import watch_option
from stream.cli.failure import CannotStart
from stream.cli.log_options import log_options
from stream.cli.terminal import ProgressBar, counted, harmless, say, say_if_compiling
from stream.explain import Unexplainable, explain, what_if
from stream.explain.text import briefing_lines
from stream.logs import Batch, LogOptions, Replay, read_logs
from stream.logs.replay import Assessed
from stream.messages.rejection import HARMLESS
from stream.messages.spelling import hint, listed
from stream.messages.times import format_time, parse_time
from stream.model import load_models


def _reports(context: click.Context, option: click.Parameter, texts: Sequence[str]) -> list[dict[str, Any]]:
    reports = []
    for text in texts:
        try:
            parsed = orjson.loads(text)
        except orjson.JSONDecodeError as error:
            raise click.BadParameter(f"{text!r:.200} is not JSON: {error}.") from None
        reports += parsed if isinstance(parsed, list) else [parsed]
    if not all(isinstance(report, dict) for report in reports):
        raise click.BadParameter('a report is an object, such as {"variable": "Rain", "state": "present"}.')
    return reports


@click.command("explain")
@click.argument("model", type=click.Path(path_type=Path))
@click.argument("logs", metavar="LOG...", nargs=-1, required=True)
@click.option("--pir", metavar="MODEL[/SUBJECT]", help="The PIR to explain. By default, that of the last report.")
@click.option("--at", metavar="TIME", help="Use only the reports up to this time, and let expire what would have.")
@click.option("--after", metavar="REPORT_ID", help="Stop after this report. One with no id goes by its FILE:LINE.")
@watch_option
@click.option(
    "--what-if",
    "supposed",
    metavar="JSON",
    multiple=True,
    callback=_reports,
    help="Give instead the answer with this report or level added. May be repeated.",
)
@click.option("--ahead", metavar="DURATION", help="In a model with steps, also say what is expected this much later.")
@click.option("--json", "as_json", is_flag=True, help="Write JSON instead of a briefing.")
@log_options
def command(
    model: Path,
    logs: tuple[str, ...],
    pir: str | None,
    at: str | None,
    after: str | None,
    watch: list[str] | None,
    supposed: list[dict[str, Any]],
    ahead: str | None,
    as_json: bool,
    options: LogOptions,
) -> None:
    """Say why a PIR's answer is what it is, at the end of the logs or at some point in them.

    The exit status is 1 if a report was rejected for a reason other than being a duplicate or stale.
    """
    if at is not None and after is not None:
        raise click.UsageError("Give --at or --after, not both.")
    try:
        until = None if at is None else parse_time(at, options.clock(), options.date_order)
    except ValueError as error:
        raise click.BadParameter(f"{error}.", param_hint="--at") from None
    models = load_models([model])
    batches = read_logs(logs, models, options)
    say_if_compiling(*models)
    replay = _PartialReplay(Assessor(models, zone=options.clock(), date_order=options.date_order), pir, until)
    name = replay.run(batches, after)
    assessor = replay.assessor
    try:
        result = what_if(assessor, name, supposed, watch, ahead) if supposed else explain(assessor, name, watch, ahead)
    except Unexplainable as error:
        raise CannotStart(harmless(str(error))) from None
    click.echo(orjson.dumps(result) if as_json else "\n".join(map(harmless, briefing_lines(result))))
    sys.exit(1 if replay.rejected or result.get("rejected") else 0)


class _PartialReplay:
    """Assesses only the reports on one PIR, or up to some time, if asked to."""

    def __init__(self, assessor: Assessor, pir: str | None, until: int | None) -> None:
        self.assessor, self._pir, self._until = assessor, pir, until
        self._replay = Replay(assessor, wanted=self._is_wanted)
        self.rejected = 0
        self._seen: dict[str, None] = {}

    def run(self, batches: Iterable[Batch], after: str | None) -> str:
        """Gives the name of the PIR to explain."""
        latest, found, first_rejected = None, False, ""
        with ProgressBar("Replaying") as bar:
            for report, events in self._assessed(batches, bar):
                if not self._is_asked(report):
                    continue
                for event in events:
                    if event["type"] == "rejected-report" and event["reason"] not in HARMLESS:
                        self.rejected += 1
                        first_rejected = first_rejected or f"{report.envelope.origin}: {event['message']}"
                latest = report.pir if report.pir in self.assessor.pirs else latest
                if found := report.id == after:
                    break
        if self.rejected:
            say(f"{counted(self.rejected, 'report')} rejected, first at {first_rejected}")
        if latest is None:
            raise CannotStart(harmless(self._why_none()))
        if after is not None and not found:
            raise CannotStart(harmless(f"No report{f' on {self._pir}' if self._pir else ''} has the id {after!r}."))
        if self._pir is None and (others := [name for name in self.assessor.pirs if name != latest]):
            say(f"Explaining {latest}. With --pir: {listed(others)}.")
        if self._until is not None:
            self.assessor.advance(latest, self._until)
        elif after is None:
            self._replay.pass_time()
        return latest

    def _assessed(self, batches: Iterable[Batch], bar: ProgressBar) -> Iterator[Assessed]:
        for batch in batches:
            yield from self._replay.assess(batch)
            bar.update(batch.done, batch.total)
        yield from self._replay.finish()

    def _is_wanted(self, report: Report | Unusable) -> bool:
        if report.pir is not None:
            self._seen[report.pir] = None
        is_in_time = self._until is None or report.time <= self._until
        is_shared = report.model is not None and (report.model.checks_across_pirs or is_fleet(report.pir or ""))
        return is_in_time and (self._is_asked(report) or is_shared)

    def _is_asked(self, report: Report | Unusable) -> bool:
        return self._pir is None or report.pir in (self._pir, None)

    def _why_none(self) -> str:
        if self._pir is not None and self._pir not in self._seen:
            choices = f"they name {listed(self._seen)}.{hint(self._pir, self._seen)}"
            return f"The logs have no report on {self._pir!r}; {choices}"
        by_then = "" if self._until is None else f" by {format_time(self._until)}"
        return f"There is nothing to explain: no report was accepted{by_then}."
