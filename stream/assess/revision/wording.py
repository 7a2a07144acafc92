"""Revisions in words."""

from collections.abc import Sequence

from stream.assess.address import Key, channel_name
from stream.assess.compiled import Compiled
from stream.assess.state import Channel
from stream.messages.events import Change, Revision, Trigger
from stream.messages.spelling import listed
from stream.model import Model

_NAMED = 6


def change_of(compiled: Compiled, key: Key, before: int, after: int) -> Change:
    names = compiled.level_names(key)
    return {"variable": key[1], "source": key[0], "from": names[before], "to": names[after]}


def revision_of(model: Model, trigger: Trigger, changes: list[Change], why: str) -> Revision:
    """A revision with its message, and as yet no check."""
    if trigger == "reinstated":
        why = f"the reports no longer speak against {'it' if len(changes) == 1 else 'them'}"
    what = listed([_now(model, change, trigger) for change in changes], _NAMED)
    return {
        "trigger": trigger,
        "changes": changes,
        "checked": None,
        "limit": None,
        "before": None,
        "after": None,
        "ranking": [],
        "alternatives": [],
        "nogood": [],
        "message": f"{what[0].upper() + what[1:] if what.startswith('the ') else what}: {why}.",
    }


def _now(model: Model, change: Change, trigger: Trigger) -> str:
    name, now = change["variable"], "again" if trigger == "reinstated" else "now"
    if change["source"] is not None:
        return f"{channel_name(change['source'], name)} is {now} {change['to']}"
    level = next(level for level in model.defaults[name] if level.name == change["to"])
    if level.row is not None and level.row.count(top := max(level.row)) == 1:
        return f"{name} is {now} assumed {model.names[name].states[level.row.index(top)]}"
    if level.row is None and level.table is None:
        return f"{name} is {now} free of any assumption"
    return f"{name} is {now} at its level {level.name}"


def contradiction(channels: Sequence[Channel]) -> str:
    reports = [f"{each.id} ({each.variable} from {each.source}: {each.content})" for each in channels]
    if not reports:
        return "The defaults would be impossible together."
    verdict = "this is impossible" if len(reports) == 1 else "these are impossible together"
    return f"Whatever is revised or discounted, {verdict}: {listed(reports, _NAMED)}."
