"""belief-stream export"""

import gzip
from pathlib import Path

import click

from stream.cli.failure import CannotStart
from stream.messages.spelling import listed
from stream.model import Model, load_model
from stream.model.formats import is_network, write_bif
from stream.model.settings import Limits


@click.command()
@click.argument("path", metavar="MODEL", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write, gzipped if its name ends in .gz.  [default: standard output]",
)
def command(path: Path, output: Path | None) -> None:
    """Write a model's network as BIF, for other Bayesian network tools.

    MODEL is a model file, or a network in any format that can be read. BIF holds variables and their own tables.
    Whatever else the model has is listed on standard error. A model with steps is refused.
    """
    model = load_model(path)
    if not model.network:
        raise CannotStart(f"{path} has no variable with a table, so there is no network to export.")
    if model.timing:
        changing = listed([name for name, variable in model.variables.items() if variable.changes])
        raise CannotStart(
            f"{path} cannot be exported: BIF has no steps of time, and these variables change: {changing}."
        )
    content = write_bif(model.network.values(), model.name).encode()
    if output is None or output == Path("-"):
        click.echo(content, nl=False)
    else:
        _save(content, output, model)
    if lost := _left_out(model):
        click.echo(f"BIF cannot hold these, so they were left out: {'; '.join(lost)}.", err=True)


def _save(content: bytes, output: Path, model: Model) -> None:
    if is_network(output) and not output.name.lower().endswith((".bif", ".bif.gz")):
        raise CannotStart(f"Only BIF can be written, and {output} is named like another format. End it in .bif.")
    places = [model.place, *(variable.place for variable in model.variables.values())]
    if output.resolve() in {Path(file).resolve() for file in {place.file for place in places if place}}:
        raise CannotStart(f"{output} is one of the model's own files. Choose another name.")
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_bytes(gzip.compress(content, mtime=0) if output.suffix.lower() == ".gz" else content)
    except OSError as error:
        raise CannotStart(f"Cannot write {output}: {error.strerror}.") from None


def _left_out(model: Model) -> list[str]:
    named = {
        "the bins of": [name for name, variable in model.network.items() if variable.bins],
        "the numeric variables": list(model.numbers),
        "the variables without tables": [
            name for name in model.variables if name in model.names and name not in model.network
        ],
        "the tokens": list(model.tokens),
        "the defaults on": list(model.defaults),
    }
    sections = {
        "rules": model.rules,
        "sources": model.sources,
        "constraints": model.constraints,
        "limits": model.limits != Limits(),
        "policy": model.policy != "guarded",
        "watch": not set(model.watch) >= set(model.variables),
        "target": model.target,
        "alerts": model.alerts,
        "publish": model.publish,
        "close_after": model.close_after,
        "input": model.input,
    }
    return [f"{what} {listed(names)}" for what, names in named.items() if names] + [
        f"`{section}`" for section, present in sections.items() if present
    ]
