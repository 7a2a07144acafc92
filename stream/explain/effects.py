"""Why this belief: what each report and each default adds to it, and with steps what silence and the far past do."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cache, partial
from heapq import nlargest
from math import copysign
from typing import NamedTuple

from stream.assess import CHANNEL_LEVELS, IGNORED, Channel, Key, Smoother
from stream.explain.inquiry import ALLOWANCE, Allowance, Inquiry, headline, largest_move, latest_first
from stream.explain.types import Answer, Effect, EffectKind, Numbers
from stream.explain.wording import channel_text, default_text, report_text, silence_text
from stream.messages.times import format_time
from stream.model import OWN
from stream.network import rounded

MAX_EFFECTS = 2000
"""Listed in all; each variable has an equal share."""


class _Item(NamedTuple):
    """Something that can be left out."""

    kind: EffectKind
    text: str
    left_out: Callable[[], AbstractContextManager[None]]
    cost: float
    alike: Hashable
    """Items for which this is equal have the same effect."""
    source: str | None = None
    variable: str | None = None
    level: str | None = None
    report: str | None = None
    time: int | None = None


def answers(inquiry: Inquiry) -> list[Answer]:
    """Each explained variable's, as yet without labels."""
    if not inquiry.variables:
        return []
    allowance, reading = Allowance(), inquiry.read_cost(inquiry.variables)
    items, weighed = _worth_trying(inquiry, [*_items(inquiry)]), []
    known: dict[Hashable, list[Numbers]] = {}
    for item in items:
        if item.kind in ("silence", "channel") and allowance.left < ALLOWANCE / 2:  # the rest is for single reports
            continue
        if item.alike not in known and allowance.spend(item.cost + 2 * reading):
            with item.left_out():
                known[item.alike] = [inquiry.numbers(name) for name in inquiry.variables]
        if item.alike in known:
            weighed.append(item)
    if len(weighed) < len(items):
        what = "defaults, reports and groups of them" if inquiry.smoother else "defaults and latest reports"
        inquiry.cut_short.append(f"Effects were worked out for {len(weighed):,} of the {len(items):,} {what}.")
    share = MAX_EFFECTS // max(len(inquiry.variables), 1)
    if len(weighed) > share:
        inquiry.cut_short.append(f"Only each variable's {share:,} largest effects are listed, of {len(weighed):,}.")

    result: list[Answer] = []
    for index, name in enumerate(inquiry.variables):
        now = inquiry.numbers(name)
        state, value = max(headline(now).items(), key=lambda pair: pair[1])
        sizes = {alike: largest_move(now, without[index]) for alike, without in known.items()}
        largest = nlargest(share, weighed, key=lambda item: sizes[item.alike])
        effects = [_effect(item, known[item.alike][index], state, value, sizes[item.alike]) for item in largest]
        result.append(
            {
                "variable": name,
                "state": state,
                "value": value,
                "probabilities": now["probabilities"],
                "support": now["support"],
                "effects": effects,
                "labels": [],
            }
        )
    return result


def _worth_trying(inquiry: Inquiry, items: list[_Item]) -> list[_Item]:
    """The effects of an arbitrary few of very many readings would tell nothing that the sensors' weights do not."""
    numbers = inquiry.model.numbers
    if sum(item.cost for item in items if item.variable in numbers) <= ALLOWANCE:
        return items
    inquiry.cut_short.append("There are too many readings of numbers to give the effect of each. See their weights.")
    return [item for item in items if item.variable not in numbers]


def _items(inquiry: Inquiry) -> Iterator[_Item]:
    """In the order in which they are worked out."""
    for name, ladder in inquiry.model.defaults.items():
        level = ladder[inquiry.pir.level((None, name))]
        if level.row is not None or level.table is not None:
            text = default_text(inquiry.model.names[name], level)
            left_out = partial(inquiry.pir.beliefs.supposing, {(None, name): OWN})
            yield _Item("default", text, left_out, inquiry.change_cost(name), name, None, name, level.name)
    fixed = [each for each in inquiry.standing if not each.address.variable.changes]
    if (smoother := inquiry.smoother) is None:
        yield from (_standing(inquiry, each) for each in fixed)
        return
    changing = latest_first(smoother.reports())
    filter_cost = cache(inquiry.filter_cost)
    yield from _groups(inquiry, smoother, changing, filter_cost(smoother.oldest) + 2 * inquiry.query_cost)
    for each in latest_first([*fixed, *changing]):
        if each.address.variable.changes:
            cost = filter_cost(smoother.slice_of(each)) + 2 * inquiry.change_cost(each.variable)
            retracted, level_name = partial(smoother.without_report, each), CHANNEL_LEVELS[smoother.level(each)]
            yield _Item("report", report_text(each), retracted, cost, each, *each.key, level_name, each.id, each.time)
        else:
            yield _standing(inquiry, each)._replace(time=each.time)


def _standing(inquiry: Inquiry, channel: Channel) -> _Item:
    level, alike = inquiry.level(channel), inquiry.likeness(channel)
    left_out, cost = (
        partial(inquiry.pir.beliefs.supposing, {channel.key: IGNORED}),
        inquiry.change_cost(channel.variable),
    )
    return _Item("report", report_text(channel), left_out, cost, alike, *channel.key, CHANNEL_LEVELS[level], channel.id)


def _groups(inquiry: Inquiry, smoother: Smoother, reports: Sequence[Channel], cost: float) -> Iterator[_Item]:
    """Ten reports that agree may each add nothing to the other nine, and yet together be the whole answer."""
    if smoother.has_older:
        time = smoother.timing.start_of(smoother.oldest)
        yield _Item(
            "older", "all that was observed", partial(smoother.without, older=True), cost, ("older",), time=time
        )
    for name, count in smoother.silences().items():
        text, left_out = silence_text(inquiry.model.names[name], count), partial(smoother.without, silences=[name])
        yield _Item("silence", text, left_out, cost, ("silence", name), variable=name)
    by_channel: dict[Key, list[Channel]] = {}
    for report in reports:
        by_channel.setdefault(report.key, []).append(report)
    for key, own in by_channel.items():
        if len(own) > 1:
            left_out = partial(smoother.without_channel, key)
            yield _Item("channel", channel_text(own), left_out, cost, ("channel", key), *key, time=own[-1].time)


def _effect(item: _Item, without: Numbers, state: str, value: float, size: float) -> Effect:
    shift = value - headline(without).get(state, value)
    effect: Effect = {
        "kind": item.kind,
        "report": item.report,
        "source": item.source,
        "variable": item.variable,
        "level": item.level,
        "text": item.text,
        "probabilities": without["probabilities"],
        "support": without["support"],
        "shift": copysign(rounded(abs(shift)), shift),
        "size": size,
    }
    if item.time is not None:
        effect["time"] = format_time(item.time)
    return effect
