"""From a model file's entries to a Model, with every name resolved."""

from collections.abc import Iterable
from hashlib import blake2b
from typing import TypeVar

from stream.model.clusters import read_clusters
from stream.model.confusion import read_confusion
from stream.model.document import Cursor
from stream.model.file import Clause, ModelFile, RuleEntry
from stream.model.ladders import read_ladder
from stream.model.model import Level, Model, Rule
from stream.model.names import Names, read_tokens, read_variables
from stream.model.numeric import read_numbers
from stream.model.settings import Alert, Constraint, Normal
from stream.model.tables import state_index
from stream.model.timing import mark_changing, read_timing
from stream.model.variable import Variable, within_total

_OnState = TypeVar("_OnState", Alert, Constraint, Normal)


def build(file: ModelFile, imported: list[Variable], stem: str, at: Cursor) -> Model:
    timing = read_timing(file, at)
    variables = read_variables(file, imported, at / "variables")
    numeric = {name: entry for name, entry in file.variables.items() if name not in variables}
    variables = mark_changing(variables | read_numbers(numeric, variables, at / "variables"), timing, at)
    if not variables:
        raise at.error("The model has no variables. Give it `variables`, or a `network` file.")
    if "/" in (name := file.name or stem):
        raise (at / "name").error("A model's name cannot contain '/', which comes before a PIR's subject.")
    tokens = read_tokens(file, variables, at / "tokens")
    named = variables | tokens
    names, only_variables = Names(named, "a variable or a token set"), Names(variables, "a variable")

    defaults: dict[str, tuple[Level, ...]] = {}
    total = sum(variable.entries for variable in variables.values())
    for key, written in file.defaults.items():
        variable = names.get(key, here := at / "defaults" / key)
        if variable.gaussian:
            raise here.error(f"{variable.name} is a number, and a default assumes a state. Put it on a parent.")
        if variable.name in defaults:
            raise here.error(f"{variable.name} has two defaults.")
        if variable.changes:
            raise here.error(
                f"{variable.name} changes with time, and steps that are past could not be revised exactly. "
                "Put the default on a fixed parent of it."
            )
        defaults[variable.name] = read_ladder(written, variable, named, here)
        tables = [level.table for level in defaults[variable.name] if level.table is not None]
        total = within_total(total + sum(table.size for table in tables), variable.name, here.place)

    if file.input and isinstance(file.input.readings, dict):
        for key in file.input.readings:
            only_variables.get(key, at / "input" / "readings" / key)
    for key, meant in file.input.names.items() if file.input else ():
        only_variables.get(meant, at / "input" / "names" / key)

    target = only_variables.get(file.target, at / "target") if file.target else None
    if target and target.gaussian:
        raise (at / "target").error(f"{target.name} is a number, and a label has states.")

    asked = read_watch([file.watch] if isinstance(file.watch, str) else file.watch or (), names, at / "watch")
    return Model(
        name=name,
        digest=_digest(file, imported),
        place=at.place,
        variables=variables,
        tokens=tokens,
        rules=tuple(_rule(n, entry, names, only_variables, at / "rules" / n) for n, entry in enumerate(file.rules)),
        defaults=defaults,
        sources=file.sources,
        confusion=read_confusion(file.confusion, only_variables, at / "confusion"),
        constraints=tuple(_on_state(each, names, at / "constraints" / n) for n, each in enumerate(file.constraints)),
        limits=file.limits,
        policy=file.policy,
        watch=tuple(name for name, each in variables.items() if not each.summary) if file.watch is None else asked,
        asked=asked,
        target=target.name if target else None,
        subject_column=file.subject_column,
        log=file.log,
        alerts=_alerts(file.alerts, names, at / "alerts"),
        publish=file.publish,
        close_after=file.close_after,
        input=file.input,
        timing=timing if any(variable.changes for variable in variables.values()) else None,
        clusters=read_clusters(variables, file.noise, at / "noise"),
        normal=file.normal and _normal(file.normal, only_variables, at / "normal"),
    )


def read_watch(watch: Iterable[str], names: Names, at: Cursor) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names.get(name, at).name for name in watch))


def _rule(position: int, entry: RuleEntry, names: Names, variables: Names, at: Cursor) -> Rule:
    condition = _clause(entry.condition, names, at / "if")
    conclusion = None if entry.then == "contradiction" else _clause(entry.then, variables, at / "then")
    return Rule(entry.name or f"rule {position + 1}", condition, conclusion, entry.validity, at.place)


def _clause(written: Clause, names: Names, at: Cursor) -> dict[str, int]:
    clause: dict[str, int] = {}
    for name, states in written.items():
        variable = names.get(name, at / name)
        if variable.name in clause:
            raise (at / name).error(f"{variable.name} is named twice; list its states instead.")
        indices = {
            state_index(variable, state, at / name) for state in ([states] if isinstance(states, str) else states)
        }
        clause[variable.name] = sum(1 << index for index in indices)
    return clause


def _on_state(entry: _OnState, names: Names, at: Cursor) -> _OnState:
    if entry.variable is None:
        return entry
    variable = names.get(entry.variable, at / "variable")
    state = variable.states[state_index(variable, entry.state, at / "state")]
    return entry.model_copy(update={"variable": variable.name, "state": state})


def _normal(entry: Normal, names: Names, at: Cursor) -> Normal:
    entry = _on_state(entry, names, at)
    if not (variable := names.get(entry.variable, at)).changes:
        raise at.error(f"{variable.name} must change with time to say when all is normal. Give it `lasts` or `then`.")
    return entry


def _alerts(entries: list[Alert], names: Names, at: Cursor) -> tuple[Alert, ...]:
    alerts: dict[str, Alert] = {}
    for position, entry in enumerate(entries):
        if entry.name in alerts:
            raise (at / position).error(f"Two alerts are named {entry.name!r}.")
        alerts[entry.name] = _on_state(entry, names, at / position)
    return tuple(alerts.values())


def _digest(file: ModelFile, imported: list[Variable]) -> str:
    """Comments, layout and the network file's name take no part."""
    digest = blake2b(file.model_dump_json(exclude={"network", "log"}, exclude_defaults=True).encode(), digest_size=6)
    for variable in imported:
        digest.update(ascii((variable.name, variable.states, variable.parents, variable.bins)).encode())
        digest.update(b"" if variable.table is None else variable.table.tobytes())
        if gaussian := variable.gaussian:
            digest.update(b"".join(each.tobytes() for each in (gaussian.mean, gaussian.sd, *gaussian.slopes.values())))
        if variable.changes or variable.then:
            digest.update(ascii(variable.then and variable.then.previous).encode())
            digest.update(variable.then.table.tobytes() if variable.then else b"")
    return digest.hexdigest()
