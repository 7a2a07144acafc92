"""Why this belief: what each standing report and each default adds to it."""

from collections.abc import Iterator
from heapq import nlargest
from math import copysign
from typing import NamedTuple

from stream.assess import CHANNEL_LEVELS, IGNORED, Key
from stream.explain.inquiry import Allowance, Inquiry, headline, largest_move
from stream.explain.types import Answer, Effect, Numbers
from stream.explain.wording import default_text, report_text
from stream.model import OWN
from stream.network import rounded

MAX_EFFECTS = 2000
"""Listed in all; each variable has an equal share."""


class _Item(NamedTuple):
    key: Key
    level: int
    level_name: str
    report: str | None
    text: str
    content: object
    """What it says, and how reliable its source is."""


def answers(inquiry: Inquiry) -> list[Answer]:
    """Each explained variable's, as yet without labels."""
    items, weighed = [*_items(inquiry)], []
    allowance, reading = Allowance(), inquiry.read_cost(inquiry.variables)
    known: dict[object, list[Numbers]] = {}
    for item in items:
        # Sources that say the same, and are believed as much, have the same effect.
        variable = item.key[1]
        alike = variable, item.content, item.level
        if alike not in known and allowance.spend(inquiry.change_cost(variable) + 2 * reading):
            known[alike] = _without(inquiry, item)
        if alike in known:
            weighed.append((item, alike))
    if len(weighed) < len(items):
        inquiry.cut_short.append(
            f"Effects were worked out for {len(weighed):,} of the {len(items):,} defaults and latest reports."
        )
    share = MAX_EFFECTS // max(len(inquiry.variables), 1)
    if len(weighed) > share:
        inquiry.cut_short.append(f"Only each variable's {share:,} largest effects are listed, of {len(weighed):,}.")

    result: list[Answer] = []
    for index, name in enumerate(inquiry.variables):
        now = inquiry.numbers(name)
        state, value = max(headline(now).items(), key=lambda pair: pair[1])
        sizes = {alike: largest_move(now, without[index]) for alike, without in known.items()}
        largest = nlargest(share, weighed, key=lambda pair: sizes[pair[1]])
        effects = [_effect(item, known[alike][index], state, value, sizes[alike]) for item, alike in largest]
        result.append({"variable": name, "state": state, "value": value, **now, "effects": effects, "labels": []})
    return result


def _items(inquiry: Inquiry) -> Iterator[_Item]:
    for name, ladder in inquiry.model.defaults.items():
        level = ladder[position := inquiry.pir.level((None, name))]
        if level.row is not None or level.table is not None:
            yield _Item((None, name), position, level.name, None, default_text(inquiry.model.names[name], level), None)
    for channel in inquiry.standing:
        position = inquiry.level(channel)
        content = channel.content, channel.address.settings.reliability
        yield _Item(channel.key, position, CHANNEL_LEVELS[position], channel.id, report_text(channel), content)


def _without(inquiry: Inquiry, item: _Item) -> list[Numbers]:
    with inquiry.pir.beliefs.supposing({item.key: OWN if item.key[0] is None else IGNORED}):
        return [inquiry.numbers(name) for name in inquiry.variables]


def _effect(item: _Item, without: Numbers, state: str, value: float, size: float) -> Effect:
    shift = value - headline(without).get(state, value)
    return {
        "kind": "default" if item.key[0] is None else "report",
        "report": item.report,
        "source": item.key[0],
        "variable": item.key[1],
        "level": item.level_name,
        "text": item.text,
        **without,
        "shift": copysign(rounded(abs(shift)), shift),
        "size": size,
    }
