"""`belief-stream backtest`: score a model against what was true, or tell what would have paged."""

import logging
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import click
import orjson

from stream.cli.failure import CannotStart
from stream.cli.log_options import history_options
from stream.cli.terminal import Notices, ProgressBar, harmless, say, say_if_compiling
from stream.learn.backtest import backtest, backtest_log
from stream.learn.backtest.figures import Figures
from stream.learn.backtest.log_case import read_log
from stream.learn.backtest.outcomes import read_outcomes
from stream.learn.backtest.page import page, rehearsal_page
from stream.learn.backtest.rehearsal import Rehearsal, rehearsal_scope, rehearsal_tables, rehearse
from stream.learn.backtest.run import Backtest
from stream.learn.backtest.tables import legend, scope, tables, titled_evaluations
from stream.learn.backtest.wording import Table
from stream.logs import Batch, LogOptions, read_logs
from stream.logs.history import read_history
from stream.logs.peeking import first_json
from stream.messages.spelling import Spelling, hint, listed
from stream.model import Model, Variable, load_model


@click.command("backtest")
@click.argument("model_path", metavar="MODEL", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("logs", metavar="LOG...", nargs=-1, required=True)
@click.option("--outcomes", metavar="FILE", help="A table of what was true of each PIR, for a log with no label.")
@click.option("--no-label", is_flag=True, help="Only tell what would have paged.  [default for a model of normal]")
@click.option("--sort", is_flag=True, help="With no label column, assess the reports in time order.")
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
    no_label: bool,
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

    A LOG is a table with a column for the label, which is never posted. With --outcomes or --no-label,
    it is any log that replay reads. Give it history that the model was not learned from.
    """
    if html and html.suffix.lower() not in (".html", ".htm"):
        raise CannotStart(f"The report is HTML, so its name must end in .html, which {html} does not.")
    model, faults = load_model(model_path), faults or fault_rows is not None
    no_label = no_label or bool(model.normal and not (outcomes or target))
    if faults and (outcomes or no_label):
        raise CannotStart(
            "--faults breaks the columns of a labelled table, so it cannot be used with --outcomes, nor with no label."
        )
    if no_label and (outcomes or target):
        raise CannotStart("--no-label goes with neither --outcomes nor --target.")
    say_if_compiling(model)
    _warn_once()
    figures: Figures | Rehearsal
    if no_label:
        figures = found = _rehearse(model, logs, options)
        lines, report = _rehearsal_lines(found), partial(rehearsal_page, found)
    else:
        result = _score(model, logs, options, outcomes, target, positive, seed if faults else None, fault_rows)
        figures, lines, report = result.figures, _lines(result.figures), partial(page, result)
    click.echo(orjson.dumps(figures, option=orjson.OPT_INDENT_2) if form == "json" else "\n".join(lines))
    if html:
        try:
            html.parent.mkdir(parents=True, exist_ok=True)
            html.write_text(report(), "utf-8")
        except OSError as error:
            raise CannotStart(f"{html} cannot be written: {error.strerror}.") from None
        say(f"Wrote {html}.")
    elif no_label:
        say("To score it, name a column of labels with --target, or give known episodes with --outcomes.")
    else:
        say("For a report with plots, add -o report.html.")


def _rehearse(model: Model, logs: Sequence[str], options: LogOptions) -> Rehearsal:
    if not model.alerts:
        raise CannotStart("With no label, a backtest tells what would have paged, and this model has no alerts.")

    def batches() -> Iterator[Batch]:
        for batch in read_logs(logs, model, options):
            yield batch
            bar.update(batch.done, batch.total)

    with ProgressBar("Backtesting") as bar:
        return rehearse(model, batches(), options)


def _score(
    model: Model,
    logs: Sequence[str],
    options: LogOptions,
    outcomes: str | None,
    label: str | None,
    positive: str | None,
    seed: int | None,
    fault_rows: int | None,
) -> Backtest:
    # A model of what is normal was learned with no label, so its column may have any name.
    is_foreign = bool(model.normal and label and not Spelling(model.variables).find(label))
    variable = _target(model, model.normal.variable if model.normal and (is_foreign or not label) else label)
    if not outcomes and (name := first_json(logs, options)):
        raise CannotStart(
            f"{name} is a log of reports, which does not say what was true. Give --outcomes FILE, a table with the "
            f"columns pir and {variable.name}, or --no-label to see what would have paged."
        )
    with ProgressBar("Backtesting") as bar:
        if outcomes:
            truth = read_outcomes(outcomes, options, model, variable)
            log = read_log(logs, options, model, variable)
            bar.update(0, 2 * sum(len(batch.reports) for batch in log.batches))
            return backtest_log(model, log, truth, variable, positive=positive, advance=bar.advance)
        history = read_history(logs, options, model, label if is_foreign else variable.name)
        bar.update(0, len(history.times) * (2 if seed is None else 4))
        return backtest(
            model, history, variable, positive=positive, fault_seed=seed, fault_rows=fault_rows, advance=bar.advance
        )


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
            yield from _table_lines(table)


def _rehearsal_lines(found: Rehearsal) -> Iterator[str]:
    yield harmless(f"{found['model']}: {rehearsal_scope(found)}")
    for table in rehearsal_tables(found).values():
        yield from _table_lines(table)


def _table_lines(table: Table) -> list[str]:
    rows = [[*map(harmless, row)] for row in (table.headings, *table.rows)]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    if table.ends_in_prose:
        widths[-1] = 0
    heading, *body = ("  " + "   ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in rows)
    note = [f"  {harmless(table.note)}"] if table.note else []
    return ["", *note, click.style(heading, dim=True), *body]
