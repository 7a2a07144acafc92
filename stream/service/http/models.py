"""The models that are being served, as graphs to draw."""

from collections.abc import Mapping
from typing import Literal

from aiohttp import web
from typing_extensions import TypedDict

from stream.messages.events import documented
from stream.messages.spelling import listed
from stream.messages.times import SECOND
from stream.model import Model
from stream.model.variable import Variable
from stream.service.http.exchange import MODELS, answer


@documented
class Rung(TypedDict):
    name: str
    row: list[float] | None
    """What it assumes, as a weight per state. Null if it assumes nothing, or a table."""
    table: bool


@documented
class Node(TypedDict):
    name: str
    kind: Literal["network", "outside", "token", "number"]
    states: list[str]
    """Empty for a number."""
    parents: list[str]
    changes: bool
    """Whether it has a copy in each step."""
    previous: list[str]
    """The variables whose copies one step back are further parents, or whose earlier readings a number draws on."""
    levels: list[Rung]
    """The ladder of its declared default, `held` first; empty if it has none."""


@documented
class RuleOutline(TypedDict):
    name: str
    condition: dict[str, list[str]]
    conclusion: dict[str, list[str]] | None
    """Null for a contradiction."""
    validity: float


class Threshold(TypedDict):
    name: str
    variable: str
    state: str
    above: float


@documented
class Graph(TypedDict):
    name: str
    model: str
    """The hash that its events carry."""
    step: float | None
    """In seconds. Null if no variable changes."""
    rewind: float | None
    """In seconds: how late a report on a changing variable may come."""
    nodes: list[Node]
    """Summaries of earlier readings are not among them."""
    rules: list[RuleOutline]
    watch: list[str]
    limits: dict[str, float]
    thresholds: list[Threshold]
    """Those of its alerts that are on a belief."""


class ModelList(TypedDict):
    models: list[str]


async def list_models(request: web.Request) -> web.Response:
    """List the models."""
    return answer(ModelList(models=list(request.app[MODELS])))


async def read_model(request: web.Request) -> web.Response:
    """Read a model's graph: its variables, rules and defaults."""
    name, models = request.match_info["model"], request.app[MODELS]
    if name not in models:
        raise web.HTTPNotFound(text=f"There is no model {name!r}; the models are {listed(models)}.")
    return answer(_graph(models[name]))


def _graph(model: Model) -> Graph:
    def spelled(sets: Mapping[str, int]) -> dict[str, list[str]]:
        return {
            name: [state for bit, state in enumerate(model.names[name].states) if chosen >> bit & 1]
            for name, chosen in sets.items()
        }

    timing = model.timing
    return Graph(
        name=model.name,
        model=model.digest,
        step=timing.step / SECOND if timing else None,
        rewind=timing.rewind * timing.step / SECOND if timing else None,
        nodes=[
            _number(model, variable) if variable.gaussian else _node(model, variable)
            for variable in {**model.variables, **model.tokens}.values()
            if not variable.summary
        ],
        rules=[
            RuleOutline(
                name=rule.name,
                condition=spelled(rule.condition),
                conclusion=None if rule.conclusion is None else spelled(rule.conclusion),
                validity=rule.validity,
            )
            for rule in model.rules
        ],
        watch=list(model.watch),
        limits=model.limits.model_dump(),
        thresholds=[
            Threshold(name=alert.name, variable=alert.variable, state=alert.state, above=alert.above)
            for alert in model.alerts
            if alert.variable is not None and alert.state is not None and alert.above is not None
        ],
    )


def _number(model: Model, variable: Variable) -> Node:
    """The states that its summaries depend on count as its own parents."""
    summaries = {name: summary for name in variable.parents if (summary := model.variables[name].summary)}
    inherited = [each for name in summaries for each in model.variables[name].parents if each in model.network]
    return Node(
        name=variable.name,
        kind="number",
        states=[],
        parents=[name for name in dict.fromkeys([*variable.parents, *inherited]) if name not in summaries],
        changes=variable.changes,
        previous=[*dict.fromkeys(summary.subject for summary in summaries.values())],
        levels=[],
    )


def _node(model: Model, variable: Variable) -> Node:
    name = variable.name
    return Node(
        name=name,
        kind="token" if name in model.tokens else "network" if name in model.network else "outside",
        states=list(variable.states),
        parents=list(variable.parents),
        changes=variable.changes,
        previous=list(variable.then.previous if variable.then else ()),
        levels=[
            Rung(name=level.name, row=list(level.row) if level.row else None, table=level.table is not None)
            for level in model.defaults.get(name, ())
        ],
    )
