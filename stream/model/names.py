"""The variables and token sets of a model file."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from math import inf

from stream.messages.spelling import Spelling, hint, listed
from stream.model.document import Cursor
from stream.model.file import ModelFile, VariableEntry
from stream.model.rates import after_one_step, happening, in_the_long_run, leaving_rates
from stream.model.tables import noisy_or_table, read_table, state_index
from stream.model.variable import Table, Then, Variable, by_name, parents_first, within_total


class Names:
    """Looks up what a part of the file may refer to."""

    def __init__(self, variables: Mapping[str, Variable], kind: str, numbers: Collection[str] = ()) -> None:
        """`numbers` are those that are left out because states cannot depend on them."""
        self._numbers = numbers
        self._variables = variables
        self._kind = kind
        self._spelling = Spelling(variables)

    def get(self, name: str, at: Cursor) -> Variable:
        if (found := self._spelling.find(name)) is None:
            if name in self._numbers:
                raise at.error(
                    f"{name} is a number, and a variable with states cannot depend on one. "
                    f"Make {name} the child, or give it states and `bins`."
                )
            choices = f"the choices are {listed(self._variables)}.{hint(name, self._variables)}"
            raise at.error(f"{name!r} is not {self._kind}; {choices}")
        return self._variables[found]


def read_variables(file: ModelFile, imported: list[Variable], at: Cursor) -> dict[str, Variable]:
    """Those of the network file, then those of the model file that have states."""
    variables, entries = by_name(imported), {}
    written = {name: entry for name, entry in file.variables.items() if name in variables or not entry.is_numeric}
    for name, entry in written.items():
        here, bins = at / name, None if entry.bins is None else tuple(entry.bins)
        if name in variables:
            if entry.model_fields_set & {"states", "parents", "table", "noisy_or", "happens"} or entry.is_numeric:
                raise here.error(
                    f"{name} is already in the network file, so its states, parents and table cannot be set here."
                )
            variables[name] = replace(variables[name], bins=bins or variables[name].bins, place=here.place)
        elif entry.states is None:
            raise here.error(
                f"{name} needs states, or a mean and an sd, since no network file declares it.{hint(name, variables)}"
            )
        else:
            variables[name] = Variable(name, tuple(entry.states), bins=bins, place=here.place)
            entries[name] = entry
        _refuse_other_kinds_keys(variables[name], entry, here)
        unlisted = None if entry.unlisted is None else state_index(variables[name], entry.unlisted, here / "unlisted")
        variables[name] = replace(with_limits(variables[name], entry), unlisted=unlisted)
    outside = {name for name, entry in entries.items() if not entry.has_table}
    inside = {name: each for name, each in variables.items() if name not in outside and not each.gaussian}
    network = Names(inside, "a variable with a table", {*variables, *file.variables} - inside.keys() - outside)
    total = sum(variable.entries for variable in imported)
    for name, entry in entries.items():
        if name not in outside:
            variables[name] = _with_table(variables[name], entry, network, file.step, at / name)
            total = within_total(total + variables[name].entries, name, (at / name).place)
        elif entry.parents:
            raise (at / name).error(f"{name} has parents, so it needs a table or noisy_or.")
    parents_first(variables)
    for name, entry in written.items():
        if variables[name].gaussian:
            continue
        if name not in outside:
            variables[name] = variable = _in_time(variables[name], entry, network, file.step, at / name)
            total = within_total(total + (variable.then.table.size if variable.then else 0), name, (at / name).place)
        elif timed := sorted(entry.model_fields_set & {"then", "fresh", "otherwise"}):
            raise (at / name).error(f"{name} has `{timed[0]}`, so it needs a table for its first step.")
    return variables


def with_limits(variable: Variable, entry: VariableEntry) -> Variable:
    """And with the other keys that any kind of variable may have."""
    low, high = entry.limits or (None, None)
    limits = -inf if low is None else low, inf if high is None else high
    return replace(variable, limits=limits, missing=tuple(entry.missing or ()), changes=variable.changes or entry.fresh)


def _refuse_other_kinds_keys(variable: Variable, entry: VariableEntry, at: Cursor) -> None:
    keys = entry.model_fields_set
    if variable.gaussian and (odd := sorted(keys - {"limits", "missing", "fresh"})):
        raise (at / odd[0]).error(f"{variable.name} is a number of the network file, so it takes no `{odd[0]}`.")
    if odd := sorted(keys & {"angle", "counter"}):
        raise (at / odd[0]).error(f"`{odd[0]}` goes with `mean` and `sd`, and {variable.name} has states.")


def _with_table(variable: Variable, entry: VariableEntry, network: Names, step: int | None, at: Cursor) -> Variable:
    if entry.noisy_or is None:
        parents = [network.get(parent, at / "parents") for parent in entry.parents]
        variable = replace(variable, parents=tuple(parent.name for parent in parents))
        if entry.happens:
            return _happening(variable, entry, parents, _required(step, variable, at), at)
        if entry.table is None:
            return replace(
                variable, table=in_the_long_run(variable, _generator(variable, entry, parents, step, at), at)
            )
        return replace(variable, table=read_table(entry.table, variable, parents, at / "table"))
    if entry.table is not None or not {*entry.parents} <= {*entry.noisy_or.causes}:
        raise at.error(f"{variable.name} has noisy_or, so it takes no table, and its parents are its causes.")
    parents = [network.get(parent, at / "noisy_or" / "causes" / parent) for parent in entry.noisy_or.causes]
    table = noisy_or_table(entry.noisy_or, variable, parents, at / "noisy_or")
    return replace(variable, parents=tuple(parent.name for parent in parents), table=table)


def _in_time(variable: Variable, entry: VariableEntry, network: Names, step: int | None, at: Cursor) -> Variable:
    """With what says how it changes."""
    ways = [way for way in ("then", "fresh", "lasts", "happens") if getattr(entry, way)]
    if len(ways) > 1:
        raise at.error(f"{variable.name} has both `{ways[0]}` and `{ways[1]}`; each says how it changes, so give one.")
    if entry.becomes and not entry.lasts:
        raise (at / "becomes").error("`becomes` goes with `lasts`.")
    parents = [network.get(parent, at) for parent in variable.parents]
    if entry.then:
        previous = [network.get(name, at / "then" / "previous") for name in entry.then.previous]
        if len(names := tuple(dict.fromkeys(each.name for each in previous))) < len(previous):
            raise (at / "then" / "previous").error("A variable is named twice here.")
        table = read_table(entry.then.table, variable, [*previous, *parents], at / "then" / "table")
        variable = replace(variable, then=Then(names, table))
    elif entry.lasts:
        table = after_one_step(_generator(variable, entry, parents, step, at))
        variable = replace(variable, then=Then((variable.name,), table))
    if entry.otherwise is not None:
        variable = replace(variable, otherwise=state_index(variable, entry.otherwise, at / "otherwise"))
    return replace(variable, changes=True) if ways else variable


def _happening(variable: Variable, entry: VariableEntry, parents: list[Variable], step: int, at: Cursor) -> Variable:
    assert entry.happens
    if len(variable.states) != 2 or entry.table is not None:
        raise at.error(f"{variable.name} has `happens`, so it takes two states and no table.")
    state = state_index(variable, entry.happens.state, at / "happens" / "state")
    table = happening(variable, parents, state, entry.happens.every, step, at / "happens" / "every")
    return replace(variable, table=table, otherwise=1 - state)


def _generator(
    variable: Variable, entry: VariableEntry, parents: list[Variable], step: int | None, at: Cursor
) -> Table:
    return leaving_rates(variable, parents, entry.lasts, entry.becomes, _required(step, variable, at), at)


def _required(step: int | None, variable: Variable, at: Cursor) -> int:
    if not step:
        raise at.error(f"{variable.name} changes with time, so the model needs a step, such as `step: 10m`.")
    return step


def read_tokens(file: ModelFile, variables: Mapping[str, Variable], at: Cursor) -> dict[str, Variable]:
    tokens = {}
    for name, entry in file.tokens.items():
        if name in variables:
            raise (at / name).error(f"{name} is both a variable and a token set; they share one namespace.")
        prior = entry if isinstance(entry, dict) else {"yes": entry, "no": 1 - entry}
        token = Variable(name, tuple(prior), place=(at / name).place)
        tokens[name] = replace(token, table=read_table(list(prior.values()), token, (), at / name))
    return tokens
