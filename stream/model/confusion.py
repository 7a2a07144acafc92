"""How a source errs on a variable: for each true state, how often it names each state."""

from collections.abc import Mapping

from stream.model.document import Cursor
from stream.model.file import ConfusionEntry
from stream.model.names import Names
from stream.model.tables import read_table
from stream.model.variable import Confusion, Variable


def read_confusion(entries: Mapping[str, ConfusionEntry], names: Names, at: Cursor) -> dict[str, dict[str, Confusion]]:
    """By variable, and then by source or pattern."""
    found: dict[str, dict[str, Confusion]] = {}
    for key, entry in entries.items():
        variable = names.get(key, at / key)
        if variable.gaussian or variable.name in found:
            why = "is a number, whose errors are its `sd`" if variable.gaussian else "is given twice"
            raise (at / key).error(f"{variable.name} {why}.")
        found[variable.name] = {
            source: _read(written, variable, entry.weight, at / key / "sources" / source)
            for source, written in entry.sources.items()
        }
    return found


def _read(written: object, variable: Variable, weight: float, at: Cursor) -> Confusion:
    table = read_table(written, variable, [variable], at)
    if not (is_said := table.any(axis=0)).all():
        state = variable.states[int(is_said.argmin())]
        raise at.error(
            f"By this table the source never says {state}, so such a report would mean nothing. Give it a chance."
        )
    return Confusion(table, weight)
