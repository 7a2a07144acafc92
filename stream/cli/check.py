"""belief-stream check"""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from fnmatch import fnmatch
from pathlib import Path

import click
from click.core import ParameterSource

from stream.assess import Assessor, StateError, is_fleet
from stream.assess.health import unvouched
from stream.cli.stored import opened, read_states, stored_options
from stream.cli.terminal import counted, harmless
from stream.messages.spelling import hint, listed
from stream.messages.times import format_duration
from stream.model import Model, load_models
from stream.model.timing import Timing
from stream.network import Size
from stream.network.slices import earlier
from stream.service.kafka import KafkaOptions


@click.command()
@click.argument("models", metavar="MODEL...", nargs=-1, required=True, type=click.Path(path_type=Path))
@stored_options
def command(models: tuple[Path, ...], state: Path | None, kafka: KafkaOptions | None, run: int) -> None:
    """Validate models, and tell their size and their blind spots.

    MODEL is a model file, a network file, or a folder of them. With --state or --broker it also tells what serving
    them would do to the stored PIRs, and changes nothing. The exit status is then 1 if any would lose something.
    """
    if state:
        with opened(state) as file:
            run = file.run
    assessor = Assessor(load_models(models), run=run)
    for model in assessor.models.values():
        click.echo(harmless(f"{model.name} ({model.place.file}) is valid. Its hash is {model.digest}."))
        for label, text in _facts(model, assessor.network_size(model.name)):
            click.echo(harmless(f"  {label:<12} {text}"))
    if state or (kafka and click.get_current_context().get_parameter_source("broker") == ParameterSource.COMMANDLINE):
        sys.exit(_preview(assessor, read_states(state, kafka, run)))


def _preview(assessor: Assessor, states: Iterable[tuple[str, bytes]]) -> bool:
    """Gives whether anything would be lost."""
    total, changed, notes = 0, 0, Counter[str]()
    for pir, saved in states:
        total += not is_fleet(pir)
        if (model := pir.partition("/")[0]) not in assessor.models:
            notes[f"The model {model} is not among these, so its state would be kept and not served"] += 1
            continue
        try:
            events = assessor.restore(pir, saved)
        except StateError:
            notes["The state cannot be used (see `belief-stream state list`)"] += 1
            continue
        changed += bool(events) and not is_fleet(pir)
        verbs = {"firing": "fire", "resolved": "resolve"}
        notes.update(
            {f"The alert {each['name']} would {verbs[each['status']]}" for each in events if each["type"] == "alert"}
        )
        assessor.forget(pir)
    losses = assessor.take_losses()
    click.echo(f"Of {counted(total, 'stored PIR')}, {changed:,} would be carried over to a changed model.")
    for line in [*losses, *(f"{note}: {counted(count, 'PIR')}." for note, count in notes.items())]:
        click.echo(harmless(f"  {line}"))
    return bool(losses)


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
