"""Which columns of a table are the answer, and so must not be posted as evidence for it."""

from collections.abc import Collection

from stream.messages.spelling import fold
from stream.model.model import Model


def labels(model: Model, columns: Collection[str]) -> set[str]:
    """The folded names of the variables to hold back, given the table's folded `columns`.

    A model's `target` is its label. Without one, a label is what the model is asked about: a variable that it
    watches or alerts on. If there is none, and the table has a column for every variable, the labels are the `causes`.
    """
    if model.target:
        return {fold(model.target)}
    watched = model.asked or (model.watch if len(model.watch) < len(model.variables) else ())
    asked = {*watched, *(alert.variable for alert in model.alerts if alert.variable)}
    if not asked and all(fold(name) in columns for name in model.variables):
        return causes(model)
    return {fold(name) for name in asked if not _is_sensor(model, name)}


def causes(model: Model) -> set[str]:
    """The folded names of the variables that have children and no parents, which is where a label usually stands."""
    parents = {
        parent for variable in model.variables.values() for parent in variable.parents if parent in model.network
    }
    return {fold(name) for name in parents if not model.network[name].parents and not _is_sensor(model, name)}


def _is_sensor(model: Model, name: str) -> bool:
    return name in model.sources or (name in model.variables and model.variables[name].takes_numbers)
