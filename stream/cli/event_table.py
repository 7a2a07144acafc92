"""Events on standard output: JSON Lines for programs, or a table for people."""

import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator, Sequence
from math import floor, log10

import click
import orjson

from stream.cli.terminal import harmless
from stream.messages.events import BeliefUpdate, Event

format_option = click.option(
    "--format",
    "form",
    type=click.Choice(["auto", "json", "table"]),
    default="auto",
    help="How to write events; auto is a table on a terminal, and JSON Lines elsewhere.",
)

_AFFIRMATIVE = ("yes", "true", "1", "on", "present")
_REMEMBERED = 1000  # PIRs whose last beliefs are kept, to tell what moved
_HEADINGS = ("TIME (UTC)", "PIR", "EVENT", "BELIEF")


def event_writer(form: str = "auto") -> Callable[[Sequence[Event]], None]:
    return _Table().write if form == "table" or (form == "auto" and sys.stdout.isatty()) else _write_json


def _write_json(events: Sequence[Event]) -> None:
    rest = b"\n".join([*map(orjson.dumps, events), b""])
    while rest:  # with PYTHONUNBUFFERED, a signal can cut a write short
        rest = rest[sys.stdout.buffer.write(rest) :]


class _Table:
    """A line per event, written as they come. Columns widen to fit, up to a share of the screen."""

    def __init__(self) -> None:
        self._screen = max(shutil.get_terminal_size((160, 0)).columns, 70)
        self._widths = [19, 3, 8]
        self._headed = False
        self._last: dict[str, dict[str, float]] = {}

    def write(self, events: Sequence[Event]) -> None:
        rows = [[_time(event), harmless(event["pir"] or "-"), harmless(_what(event))] for event in events]
        for column in (1, 2):
            longest = max((len(row[column]) for row in rows), default=0)
            self._widths[column] = max(self._widths[column], min(longest, self._screen // 5))
        lines = []
        if rows and not self._headed:
            lines.append(click.style("  ".join([*self._padded(_HEADINGS[:3]), _HEADINGS[3]]), bold=True))
            self._headed = True
        indent = sum(self._widths) + 6
        for event, row in zip(events, rows, strict=True):
            time, pir, what = self._padded(row)
            colour = _colour(event)
            first, *rest = (click.style(line, colour) for line in self._detail(event, self._screen - indent - 1))
            lines.append("  ".join([click.style(time, dim=True), pir, click.style(what, colour), first]))
            lines += [" " * indent + line for line in rest]
        click.echo("".join(line + "\n" for line in lines), nl=False)

    def _padded(self, cells: Sequence[str]) -> list[str]:
        return [_fitted(cell, width).ljust(width) for cell, width in zip(cells, self._widths, strict=True)]

    def _detail(self, event: Event, room: int) -> list[str]:
        if event["type"] == "belief-update":
            return [self._beliefs(event, room), *_surprises(event, room), *_gaps(event, room)]
        where = f"{event['origin']}: " if event["type"] == "rejected-report" else ""
        return textwrap.wrap(harmless(where + event.get("message", "")), room, max_lines=8) or [""]

    def _beliefs(self, update: BeliefUpdate, room: int) -> str:
        """As many as fit: the first that is watched, then those that moved most."""
        beliefs = {name: (text, value) for name, text, value in _shown_beliefs(update)}
        last = self._last.pop(update["pir"], {})
        self._last[update["pir"]] = {name: value for name, (_, value) in beliefs.items()}
        if len(self._last) > _REMEMBERED:
            del self._last[next(iter(self._last))]
        if len(whole := "  ".join(text for text, _ in beliefs.values())) <= room:
            return whole
        by_movement = sorted(beliefs, key=lambda name: -abs(beliefs[name][1] - last.get(name, beliefs[name][1])))
        shown, left = set[str](), room - 4
        for name in dict.fromkeys([*list(beliefs)[:1], *by_movement]):
            left -= len(beliefs[name][0]) + 2
            if left < 0 and shown:
                break
            shown.add(name)
        more = [f"+{len(beliefs) - len(shown)}"] if len(shown) < len(beliefs) else []
        return _fitted("  ".join([text for name, (text, _) in beliefs.items() if name in shown] + more), room)


def _shown_beliefs(update: BeliefUpdate) -> Iterator[tuple[str, str, float]]:
    """One state of each variable: the `yes` of two, or else the likeliest. Belief..plausibility off the network."""
    supports = {name: states for name, states in update["support"].items() if name not in update["probabilities"]}
    beliefs = {name: {state: each["belief"] for state, each in states.items()} for name, states in supports.items()}
    for name, values in (update["probabilities"] | beliefs).items():
        affirmative = [state for state in values if len(values) == 2 and state.lower() in _AFFIRMATIVE]
        state = affirmative[0] if affirmative else max(values, key=values.__getitem__)
        upper = f"..{supports[name][state]['plausibility']:.2f}" if name in supports else ""
        yield name, harmless(f"{name}={state} {values[state]:.2f}{upper}"), values[state]
    for name, estimate in update.get("estimates", {}).items():  # amounts in other units cannot compete by movement
        yield name, harmless(f"{name}={_amount(estimate['mean'], estimate['sd'])}"), 0


def _amount(mean: float, sd: float) -> str:
    """To the second digit of its standard deviation."""
    if not sd:
        return f"{mean:.9g}"
    places = 1 - floor(log10(sd))
    return f"{round(mean, places) + 0:.9g}±{round(sd, places):g}"


def _surprises(update: BeliefUpdate, room: int) -> list[str]:
    """Of numbers, in their own units."""
    surprises = [
        f"{each['variable']} is {abs(each['off']):.4g} {'above' if each['off'] > 0 else 'below'} "
        f"the expected {_amount(each['expected'], each['spread'])}"
        for each in update["readings"]
        if each["surprising"] and "off" in each
    ]
    return [_fitted(harmless("; ".join(surprises)), room)] if surprises else []


def _gaps(update: BeliefUpdate, room: int) -> list[str]:
    """What the beliefs had to do without."""
    invalid = [f"{each['variable']} ({each['invalid']})" for each in update["readings"] if "invalid" in each]
    gaps = {"invalid": invalid, "no data": update.get("no_data")}
    return [_fitted(harmless(f"{kind}: {', '.join(names)}"), room) for kind, names in gaps.items() if names]


def _time(event: Event) -> str:
    return harmless((event["time"] or "-")[:19].replace("T", " "))


def _what(event: Event) -> str:
    if event["type"] == "belief-update":
        readings = event["readings"]
        surprising = [reading["variable"] for reading in readings if reading["surprising"]]
        names = surprising or [reading["variable"] for reading in readings]
        what = names[0] if len(names) == 1 else f"{len(names)} readings"
        return "! " * bool(surprising) + what if event["cause"] == "report" else event["cause"]
    if event["type"] == "alert":
        return "ALERT" if event["status"] == "firing" else "resolved"
    return "REVISED" if event["type"] == "revised-default" else "REJECTED"


def _colour(event: Event) -> str | None:
    if event["type"] == "alert":
        return "red" if event["status"] == "firing" else "green"
    return {"revised-default": "yellow", "rejected-report": "magenta"}.get(event["type"])


def _fitted(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"
