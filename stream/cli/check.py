"""belief-stream check"""

from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

import click

from stream.assess import Assessor
from stream.assess.health import unvouched
from stream.cli.terminal import harmless
from stream.messages.spelling import hint, listed
from stream.messages.times import format_duration
from stream.model import Model, load_models
from stream.model.timing import Timing
from stream.network import Size
from stream.network.slices import earlier


@click.command()
@click.argument("models", metavar="MODEL...", nargs=-1, required=True, type=click.Path(path_type=Path))
def command(models: tuple[Path, ...]) -> None:
    """Validate models, and tell their size and their blind spots.

    MODEL is a model file, a network file, or a folder of them.
    """
    assessor = Assessor(load_models(models))
    for model in assessor.models.values():
        click.echo(harmless(f"{model.name} ({model.place.file}) is valid. Its hash is {model.digest}."))
        for label, text in _facts(model, assessor.network_size(model.name)):
            click.echo(harmless(f"  {label:<12} {text}"))


def _facts(model: Model, size: Size) -> Iterator[tuple[str, str]]:
    if network := model.network.values():
        arcs = sum(len(variable.parents) + len(variable.then.previous if variable.then else ()) for variable in network)
        entries = sum(variable.entries for variable in network)
        yield "network", f"{len(network):,} variables, {arcs:,} arcs, {entries:,} table entries"
        yield "inference", f"the largest clique has {size.largest_table:,} entries: {_clique(model, size)}"
        yield "cache", f"at most {size.bytes_per_pir / 1024:,.1f} KiB per PIR"
    if model.numbers:
        yield "numbers", _numbers(model)
    if model.timing:
        yield from _timing(model.timing)
    parts = {
        "changing": [name for name, variable in model.variables.items() if variable.changes and not variable.summary],
        "outside": [name for name in model.variables if name in model.names and name not in model.network],
        "token sets": list(model.tokens),
        "rules": [rule.name for rule in model.rules],
        "defaults": list(model.defaults),
        "sources": list(model.sources),
        "constraints": [f"{each.variable}={each.state} >= {each.at_least:g}" for each in model.constraints],
        "alerts": [alert.name for alert in model.alerts],
        "watched": list(model.watch),
    }
    yield from ((label, listed(names, 8)) for label, names in parts.items() if names)
    for name in dict.fromkeys([*model.sources, *(alert.health for alert in model.alerts if alert.health)]):
        if not any(fnmatch(variable.casefold(), name.casefold()) for variable in model.variables) and (
            advice := hint(name, model.variables, cutoff=0.8)
        ):
            yield "doubtful", f"{name!r} applies only to reports that name such a source.{advice}"
    if alone := unvouched(model):
        yield "unvouched", f"{listed(alone)} (no other sensor can vouch for these, unless several sources report them)"


def _numbers(model: Model) -> str:
    reported = [name for name, each in model.numbers.items() if not each.summary]
    clusters, summaries = len(model.clusters), len(model.numbers) - len(reported)
    text = f"{len(reported):,} in {clusters:,} cluster{'s' * (clusters != 1)}"
    if summaries:
        text += f", with {summaries:,} {'summary' if summaries == 1 else 'summaries'} of earlier readings"
    return f"{text}: {listed(reported, 8)}"


def _clique(model: Model, size: Size) -> str:
    """In the model's own names, without the further variables that inference over steps adds."""
    clique, names = set(size.largest_clique), []
    originals = {earlier(name): name for name in model.network}
    for name in dict.fromkeys(originals.get(each, each) for each in size.largest_clique):
        if earlier(name) in clique:
            names.append(f"{name} in two steps" if name in clique else f"{name} in the step before")
        elif name in model.names:
            names.append(name)
    return listed(names, 8)


def _timing(timing: Timing) -> Iterator[tuple[str, str]]:
    offset = f", offset by {format_duration(timing.offset)}" if timing.offset else ""
    yield "step", format_duration(timing.step) + offset
    yield (
        "rewind",
        f"{format_duration(timing.rewind * timing.step)} ({timing.rewind:,} step{'s' * (timing.rewind != 1)})",
    )
