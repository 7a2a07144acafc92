"""belief-stream learn"""

from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from stream.cli.failure import CannotStart
from stream.cli.log_options import history_options
from stream.cli.terminal import ProgressBar, counted, harmless
from stream.logs import LogOptions
from stream.messages.spelling import fold, listed
from stream.model import load_model

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("logs", metavar="HISTORY...", nargs=-1, required=True, type=click.Path(allow_dash=True, path_type=Path))
@click.option("--target", metavar="COLUMN", help="The label: what the model is to tell.  [default: that of --model]")
@click.option("-o", "--output", required=True, type=_FILE, help="The model file to write: .yaml or .json.")
@click.option("--model", type=_FILE, help="Fit only the tables of this model, and keep the rest of it.")
@history_options
def command(logs: Sequence[Path], target: str | None, output: Path, model: Path | None, options: LogOptions) -> None:
    """Fit a model to labelled history, in CSV or Parquet.

    Each column becomes a variable. Numbers or bins, steps and memory, and each source's ttl and health limits all
    come from the history, which should be from a time when the sensors worked.
    """
    if output.suffix.lower() not in (".yaml", ".yml", ".json"):
        raise CannotStart(f"{output} is not the name of a model file. End it in .yaml or .json.")
    _spare(output, [*logs, model])
    lines = _refit(logs, target, output, model, options) if model else _fit(logs, target, output, options)
    for line in lines:
        click.echo(harmless(line))


def _fit(logs: Sequence[Path], target: str | None, output: Path, options: LogOptions) -> list[str]:
    from stream.learn.fit import fit  # pandas is slow to import
    from stream.learn.summary import summary
    from stream.learn.writing import as_json, as_yaml, document
    from stream.logs.history import read_history

    beside = output.with_suffix(".correlations")
    with ProgressBar("Learning") as bar:
        history = read_history(logs, options, target=_required(target))
        fitted, rows = fit(history, bar.update), counted(len(history.times), "row")
    content, matrices = document(fitted, options.subject_column, beside.name, history.log)
    if output.suffix.lower() == ".json":
        text = as_json(content, indent=2) + "\n"
    else:
        text = as_yaml(content, f"Fitted by belief-stream learn to {rows}.")
    if matrices:
        _spare(beside, logs)
        _write(beside, matrices)
    _write(output, text)
    model = load_model(output)
    if unlabelled := len(history.times) - sum(fitted.class_rows):
        rows += f", of which {unlabelled:,} have no label and teach no table"
    return [f"Wrote {output}{f' and {beside}' if matrices else ''}, from {rows}.", *summary(fitted, model)]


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
