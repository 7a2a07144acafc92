"""Numeric variables as a model file writes them."""

from collections.abc import Mapping

from stream.model.document import Cursor
from stream.model.file import VariableEntry
from stream.model.names import Names, with_limits
from stream.model.tables import by_states, read_number
from stream.model.variable import Gaussian, Summary, Variable

_PARENT = "a number, or a variable with a table"
_KEYS = {"parents", "mean", "sd", "slopes", "angle", "counter", "fresh", "limits", "missing"}
_SUMMARY_KEYS = {"parents", "mean", "sd", "slopes", "previous", "average", "baseline", "over", "steady"}


def read_numbers(
    entries: Mapping[str, VariableEntry], others: Mapping[str, Variable], at: Cursor
) -> dict[str, Variable]:
    """`others` are the variables with states, and the numbers of the network file."""
    unread = {name: Variable(name, (), gaussian=Gaussian(angle=entry.angle)) for name, entry in entries.items()}
    known = {**others, **unread}
    parents = Names({name: each for name, each in known.items() if each.table is not None or each.gaussian}, _PARENT)
    measured = {name: each for name, each in known.items() if each.gaussian and not _kinds(entries.get(name))}
    subjects = Names(measured, "a number that is reported")
    return {name: _read(name, entry, parents, subjects, at / name) for name, entry in entries.items()}


def _kinds(entry: VariableEntry | None) -> list[str]:
    return [kind for kind in ("previous", "average", "baseline") if getattr(entry, kind, None) is not None]


def _read(name: str, entry: VariableEntry, names: Names, subjects: Names, at: Cursor) -> Variable:
    kinds = _kinds(entry)
    if odd := sorted(entry.model_fields_set - (_SUMMARY_KEYS if kinds else _KEYS)):
        what = "is worked out from earlier readings" if kinds else "is a number"
        raise (at / odd[0]).error(f"{name} {what}, so it takes no `{odd[0]}`.")
    if entry.mean is None or entry.sd is None:
        raise at.error(f"{name} is a number, so it needs both `mean` and `sd`.")
    if entry.angle and entry.counter:
        raise (at / "counter").error(f"{name} cannot be both an angle and a counter.")
    summary, angle = None, entry.angle
    if kinds:
        subject = subjects.get(getattr(entry, kinds[0]), at / kinds[0])
        assert subject.gaussian
        summary, angle = _summary(name, entry, kinds, subject.name, at), subject.gaussian.angle

    parents = [names.get(parent, at / "parents") for parent in entry.parents]
    keys = [parent for parent in parents if not parent.gaussian]
    numeric = Names({each.name: each for each in parents if each.gaussian}, f"a number among {name}'s parents")
    slopes = {
        numeric.get(key, at / "slopes" / key).name: by_states(written, name, keys, read_number, at / "slopes" / key)
        for key, written in entry.slopes.items()
    }
    if lacking := [each.name for each in parents if each.gaussian and each.name not in slopes]:
        raise at.error(f"{name} needs a slope for its parent {lacking[0]}, such as `slopes: {{{lacking[0]}: 1}}`.")
    mean, sd = (by_states(getattr(entry, key), name, keys, read_number, at / key) for key in ("mean", "sd"))
    gaussian = Gaussian(mean, sd, slopes, angle, entry.counter, summary)
    variable = Variable(name, (), tuple(each.name for each in parents), place=at.place, gaussian=gaussian)
    return with_limits(variable, entry)


def _summary(name: str, entry: VariableEntry, kinds: list[str], subject: str, at: Cursor) -> Summary:
    if len(kinds) > 1:
        raise at.error(f"{name} has both `{kinds[0]}` and `{kinds[1]}`. Make a variable of each.")
    if (entry.over is None) != (kinds == ["previous"]):
        raise at.error("`average` and `baseline` need `over`, a number of readings, and `previous` takes none.")
    if entry.steady and kinds == ["baseline"]:
        raise (at / "steady").error("`steady` goes with `previous` or `average`.")
    return Summary(subject, entry.over or 1, kinds == ["baseline"], entry.steady or 0)
