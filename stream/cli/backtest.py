"""`belief-stream backtest`: score a model against labelled history."""

from collections.abc import Iterator
from pathlib import Path

import click
import orjson

from stream.cli.failure import CannotStart
from stream.cli.log_options import history_options
from stream.cli.terminal import ProgressBar, harmless, say, say_if_compiling
from stream.learn.backtest import backtest
from stream.learn.backtest.evaluation import Figures
from stream.learn.backtest.page import page
from stream.learn.backtest.tables import LEGEND, scope, tables, titled_evaluations
from stream.logs import LogOptions
from stream.logs.history import read_history
from stream.messages.spelling import Spelling, hint, listed
from stream.model import Model, Variable, load_model


@click.command("backtest")
@click.argument("model_path", metavar="MODEL", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("logs", metavar="CSV...", nargs=-1, required=True)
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
    target: str | None,
    positive: str | None,
    faults: bool,
    fault_rows: int | None,
    seed: int,
    html: Path | None,
    form: str,
    options: LogOptions,
) -> None:
    """Score MODEL on labelled history, in CSV or Parquet, beside the same network with no truth maintenance.

    Give it rows that the model was not learned from. The label is never posted.
    """
    if html and html.suffix.lower() not in (".html", ".htm"):
        raise CannotStart(f"The report is HTML, so its name must end in .html, which {html} does not.")
    model = load_model(model_path)
    variable = _target(model, target)
    faults = faults or fault_rows is not None
    say_if_compiling(model)
    with ProgressBar("Backtesting") as bar:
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
    return model.variables[found]


def _lines(figures: Figures) -> Iterator[str]:
    yield from (harmless(f"{figures['model']}: {scope(figures)}"), LEGEND)
    for title, evaluation in titled_evaluations(figures).items():
        yield f"\n{click.style(title, bold=True)}"
        for table in tables(figures, evaluation).values():
            rows = [[*map(harmless, row)] for row in (table.headings, *table.rows)]
            first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
            heading, *body = (
                "  " + "   ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in rows
            )
            yield from ("", click.style(heading, dim=True), *body)
