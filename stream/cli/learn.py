"""belief-stream learn"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from stream.cli.failure import CannotStart
from stream.cli.log_options import history_options
from stream.cli.terminal import ProgressBar, counted, harmless
from stream.logs import LogOptions
from stream.messages.spelling import Spelling, listed
from stream.messages.times import parse_duration
from stream.model import Model, Variable, load_model

if TYPE_CHECKING:
    from stream.learn.learned import Learned
    from stream.logs.history import History

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("logs", metavar="HISTORY...", nargs=-1, required=True, type=click.Path(allow_dash=True, path_type=Path))
@click.option(
    "--target", metavar="COLUMN", help="The label: what the model is to tell.  [default: that of --model, or none]"
)
@click.option("-o", "--output", required=True, type=_FILE, help="The model file to write: .yaml or .json.")
@click.option("--model", type=_FILE, help="Fit this model's tables and its sources' errors, and keep the rest of it.")
@click.option("--outcomes", metavar="FILE", help="With --model and a log of reports: what was true of some PIRs.")
@click.option(
    "--false-alarm-every",
    "every",
    type=parse_duration,
    metavar="DURATION",
    help="With no label: how often a subject may alarm falsely, such as 30d.  [default: from the rows' pace]",
)
@history_options
def command(
    logs: Sequence[Path],
    target: str | None,
    outcomes: str | None,
    output: Path,
    model: Path | None,
    every: int | None,
    options: LogOptions,
) -> None:
    """Fit a model to history: a table in CSV, Excel or Parquet.

    With --target, the model tells that label. With none, it takes the history as normal, and tells when the process
    is abnormal or a sensor is broken. Each column becomes a variable, and every setting comes from the history.

    With --model, HISTORY may have gaps and hidden variables, or be a log of reports from named sources.
    """
    if every is not None and (target or model or not every):
        raise click.UsageError(
            "--false-alarm-every takes a duration above 0, and goes with neither --target nor --model."
        )
    if outcomes and not model:
        raise click.UsageError("--outcomes goes with --model.")
    if output.suffix.lower() not in (".yaml", ".yml", ".json"):
        raise CannotStart(f"{output} is not the name of a model file. End it in .yaml or .json.")
    _spare(output, [*logs, model])
    if model:
        lines = _refit(logs, target, outcomes, output, model, options)
    else:
        lines = _fit(logs, target, output, options) if target else _fit_normal(logs, every, output, options)
    for line in lines:
        click.echo(harmless(line))


def _fit(logs: Sequence[Path], target: str, output: Path, options: LogOptions) -> list[str]:
    from stream.learn.fit import fit  # pandas is slow to import
    from stream.learn.summary import summary
    from stream.logs.history import read_history

    with ProgressBar("Learning") as bar:
        history = read_history(logs, options, target=target)
        fitted = fit(history, bar.update)
    wrote = _save(fitted, {}, history, output, logs, options)
    if unlabelled := len(history.times) - sum(fitted.class_rows):
        wrote += f", of which {unlabelled:,} have no label and teach no table"
    return [f"{wrote}.", *summary(fitted, load_model(output))]


def _fit_normal(logs: Sequence[Path], every: int | None, output: Path, options: LogOptions) -> list[str]:
    from stream.learn.normal.fit import fit_normal
    from stream.learn.summary import normal_summary
    from stream.logs.history import read_history

    with ProgressBar("Learning") as bar:
        history = read_history(logs, options)
        normal = fit_normal(history, every, bar.update)
    wrote = _save(normal, normal.sections(), history, output, logs, options)
    load_model(output)
    return [f"{wrote}.", *normal_summary(normal)]


def _save(
    learned: "Learned",
    sections: dict[str, object],
    history: "History",
    output: Path,
    logs: Sequence[Path],
    options: LogOptions,
) -> str:
    """Gives the start of a sentence that says so."""
    from stream.learn.writing import as_json, as_yaml, document

    beside, rows = output.with_suffix(".correlations"), counted(len(history.times), "row")
    content, matrices = document(learned, options.subject_column, beside.name, history.log)
    if matrices:
        _spare(beside, logs)
        _write(beside, matrices)
    if output.suffix.lower() == ".json":
        _write(output, as_json(content | sections, indent=2) + "\n")
    else:
        _write(output, as_yaml(content | sections, f"Fitted by belief-stream learn to {rows}."))
    return f"Wrote {output}{f' and {beside}' if matrices else ''}, from {rows}"


def _refit(
    logs: Sequence[Path], target: str | None, outcomes: str | None, output: Path, path: Path, options: LogOptions
) -> list[str]:
    from stream.learn.backtest.outcomes import read_outcomes
    from stream.learn.refit import read_structure, refit
    from stream.learn.refit_log import Truth, read_reports, refit_log
    from stream.learn.summary import source_summary
    from stream.logs.history import read_history
    from stream.logs.peeking import names_sources

    structure, network = read_structure(path, target), output.with_suffix(".bif")
    model = structure.model
    label = _label(model, target, path, is_needed=bool(outcomes))
    if output.suffix.lower() == ".json" and path.suffix.lower() != ".json":
        raise CannotStart(f"Only a JSON model is written again as JSON. End {output} in .yaml.")
    if structure.network:
        _spare(network, [*logs, structure.network])
    if outcomes or names_sources(logs, options.completed_by([model])):
        truth = Truth(label, read_outcomes(outcomes, options, model, label)) if outcomes and label else None
        reports = read_reports(logs, options, model)
        (refitted, records), unit = refit_log(structure, reports, truth, network.name, output.parent), "case"
    else:
        history = read_history(logs, options, model, label.name if label else None)
        refitted, records, unit = refit(structure, history, network.name, output.parent), [], "row"
    if refitted.network:
        _write(network, refitted.network)
    _write(output, refitted.text)
    return [
        f"Wrote {output}{f' and {network}' if refitted.network else ''}.",
        *(f"  {name}: fitted to {counted(rows, unit)}" for name, rows in refitted.rows.items()),
        *([f"Kept the tables of {listed(refitted.kept)}."] if refitted.kept else []),
        *(line for record in records for line in source_summary(record)),
    ]


def _label(model: Model, target: str | None, path: Path, is_needed: bool) -> Variable | None:
    choices = [model.target] if model.target else list(model.variables)
    if not (target := target or model.target or (choices[0] if is_needed and len(choices) == 1 else None)):
        if is_needed:
            raise CannotStart(f"Say which variable the outcomes are of with --target, of {listed(choices)}.")
        return None
    if (name := Spelling(choices).find(target)) is None:
        raise CannotStart(f"{target} cannot be the target of {path}, which has {listed(choices)}.")
    return model.variables[name]


def _spare(output: Path, inputs: Iterable[Path | None]) -> None:
    if output.exists() and any(each and each.exists() and output.samefile(each) for each in inputs):
        raise CannotStart(f"{output} is one of the inputs, and would be overwritten. Give -o another name.")


def _write(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with click.open_file(path, "wb", atomic=True) as file:
            file.write(text.encode())
    except OSError as error:
        raise CannotStart(f"Cannot write {path}: {error.strerror}.") from None
