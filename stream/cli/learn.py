"""belief-stream learn"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from stream.cli.failure import CannotStart
from stream.cli.log_options import history_options
from stream.cli.terminal import ProgressBar, counted, harmless
from stream.logs import LogOptions
from stream.messages.spelling import fold, listed
from stream.messages.times import parse_duration
from stream.model import load_model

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
@click.option("--model", type=_FILE, help="Fit only the tables of this model, and keep the rest of it.")
@click.option(
    "--false-alarm-every",
    "every",
    type=parse_duration,
    metavar="DURATION",
    help="With no label: how often a subject may alarm falsely, such as 30d.  [default: from the rows' pace]",
)
@history_options
def command(
    logs: Sequence[Path], target: str | None, output: Path, model: Path | None, every: int | None, options: LogOptions
) -> None:
    """Fit a model to history: a table in CSV, Excel or Parquet.

    With --target, the model tells that label. With none, it takes the history as normal, and tells when the process
    is abnormal or a sensor is broken. Each column becomes a variable, and every setting comes from the history.
    """
    if every is not None and (target or model or not every):
        raise click.UsageError(
            "--false-alarm-every takes a duration above 0, and goes with neither --target nor --model."
        )
    if output.suffix.lower() not in (".yaml", ".yml", ".json"):
        raise CannotStart(f"{output} is not the name of a model file. End it in .yaml or .json.")
    _spare(output, [*logs, model])
    if model:
        lines = _refit(logs, target, output, model, options)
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


def _refit(logs: Sequence[Path], target: str | None, output: Path, path: Path, options: LogOptions) -> list[str]:
    from stream.learn.refit import read_structure, refit
    from stream.logs.history import read_history

    structure, network = read_structure(path, target), output.with_suffix(".bif")
    model = structure.model
    target = _required(target or model.target)
    choices = [model.target] if model.target else list(model.variables)
    if fold(target) not in map(fold, choices):
        raise CannotStart(f"{target} cannot be the target of {path}, which has {listed(choices)}.")
    if output.suffix.lower() == ".json" and path.suffix.lower() != ".json":
        raise CannotStart(f"Only a JSON model is written again as JSON. End {output} in .yaml.")
    if structure.network:
        _spare(network, [*logs, structure.network])
    refitted = refit(structure, read_history(logs, options, model, target), network.name)
    if refitted.network:
        _write(network, refitted.network)
    _write(output, refitted.text)
    return [
        f"Wrote {output}{f' and {network}' if refitted.network else ''}.",
        *(f"  {name}: fitted to {counted(rows, 'row')}" for name, rows in refitted.rows.items()),
        *([f"Kept the tables of {listed(refitted.kept)}."] if refitted.kept else []),
    ]


def _required(target: str | None) -> str:
    if not target:
        raise click.UsageError("Name the label's column with --target.")
    return target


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
