"""`belief-stream backtest`: score a model against labelled history, or a log and its outcomes."""

import logging
from collections.abc import Iterator
from pathlib import Path

import click
import orjson

from stream.cli.failure import CannotStart
from stream.cli.log_options import history_options
from stream.cli.terminal import Notices, ProgressBar, harmless, say, say_if_compiling
from stream.learn.backtest import backtest, backtest_log
from stream.learn.backtest.figures import Figures
from stream.learn.backtest.log_case import first_json, read_log
from stream.learn.backtest.outcomes import read_outcomes
from stream.learn.backtest.page import page
from stream.learn.backtest.tables import legend, scope, tables, titled_evaluations
from stream.logs import LogOptions
from stream.logs.history import read_history
from stream.messages.spelling import Spelling, hint, listed
from stream.model import Model, Variable, load_model


@click.command("backtest")
@click.argument("model_path", metavar="MODEL", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("logs", metavar="LOG...", nargs=-1, required=True)
@click.option("--outcomes", metavar="FILE", help="A table of what was true of each PIR, for a log with no label.")
@click.option("--sort", is_flag=True, help="With --outcomes, assess the reports in time order, and not as written.")
@click.option("--target", metavar="NAME", help="The variable to score, and its column.  [default: the model's target]")
@click.option("--positive", metavar="STATE", help="Which of the target's two states is the one to detect.")
@click.option("--faults", is_flag=True, help="Score it again with one sensor at a time broken.")
@click.option("--fault-rows", type=click.IntRange(1), metavar="N", help="How long each fault lasts.  [default: 200]")
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, metavar="N", help="Chooses the faults.")
@click.option("-o", "--html", type=click.Path(dir_okay=False, path_type=Path), help="Write a report with plots here.")
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text", help="Of standard output.")
@history_options
def command(
    model_path: Path,
    logs: tuple[str, ...],
    outcomes: str | None,
    target: str | None,
    positive: str | None,
    faults: bool,
    fault_rows: int | None,
    seed: int,
    html: Path | None,
    form: str,
    options: LogOptions,
) -> None:
    """Score MODEL's alerts and answers on history, with a table for choosing an alert's `above` and `for`.

    A LOG is a CSV or Parquet table with a column for the label, which is never posted. With --outcomes, it is any log
    that replay reads. Give it history that the model was not learned from.
    """
    if html and html.suffix.lower() not in (".html", ".htm"):
        raise CannotStart(f"The report is HTML, so its name must end in .html, which {html} does not.")
    model = load_model(model_path)
    variable = _target(model, target)
    faults = faults or fault_rows is not None
    if outcomes and faults:
        raise CannotStart("--faults breaks the columns of a labelled table, so it cannot be used with --outcomes.")
    if not outcomes and (name := first_json(logs, options)):
        raise CannotStart(
            f"{name} is a log of reports, which does not say what was true. "
            f"Give --outcomes FILE, a table with the columns pir and {variable.name}."
        )
    say_if_compiling(model)
    _warn_once()
    with ProgressBar("Backtesting") as bar:
        if outcomes:
            truth = read_outcomes(outcomes, options, model, variable)
            log = read_log(logs, options, model, variable)
            bar.update(0, 2 * sum(len(batch.reports) for batch in log.batches))
            result = backtest_log(model, log, truth, variable, positive=positive, advance=bar.advance)
        else:
            history = read_history(logs, options, model, variable.name)
            bar.update(0, len(history.times) * (4 if faults else 2))
            result = backtest(
                model,
                history,
                variable,
                positive=positive,
                fault_seed=seed if faults else None,
                fault_rows=fault_rows,
                advance=bar.advance,
            )
    if form == "json":
        click.echo(orjson.dumps(result.figures, option=orjson.OPT_INDENT_2))
    else:
        click.echo("\n".join(_lines(result.figures)))
    if html:
        try:
            html.parent.mkdir(parents=True, exist_ok=True)
            html.write_text(page(result), "utf-8")
        except OSError as error:
            raise CannotStart(f"{html} cannot be written: {error.strerror}.") from None
    say(f"Wrote {html}." if html else "For a report with plots, add -o report.html.")


def _target(model: Model, given: str | None) -> Variable:
    name = given or model.target or (model.watch[0] if len(model.watch) == 1 else None)
    if name is None:
        raise CannotStart(f"Say which variable is the label with --target, of {listed(model.variables)}.")
    if (found := Spelling(model.variables).find(name)) is None:
        raise CannotStart(
            f"The model has no variable {name!r}; it has {listed(model.variables)}.{hint(name, model.variables)}"
        )
    if not model.variables[found].states:
        raise CannotStart(f"{found} is a number, and only a variable with states can be scored.")
    return model.variables[found]


def _warn_once() -> None:
    """The history is assessed more than once, and each pass would repeat the warnings."""
    said: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        count = len(said)
        said.add(record.getMessage())
        return len(said) > count

    for handler in logging.getLogger("stream").handlers:
        if isinstance(handler, Notices):
            handler.addFilter(is_new)


def _lines(figures: Figures) -> Iterator[str]:
    yield from (harmless(f"{figures['model']}: {scope(figures)}"), harmless(legend(figures)))
    for title, evaluation in titled_evaluations(figures).items():
        yield f"\n{click.style(title, bold=True)}"
        for table in tables(figures, evaluation).values():
            rows = [[*map(harmless, row)] for row in (table.headings, *table.rows)]
            first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
            heading, *body = (
                "  " + "   ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in rows
            )
            note = [f"  {harmless(table.note)}"] if table.note else []
            yield from ("", *note, click.style(heading, dim=True), *body)
