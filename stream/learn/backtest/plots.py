"""The page's plots, as SVG. Rows are pooled by pixel, so a plot's size does not grow with the history."""

from collections.abc import Iterable, Iterator
from html import escape

import numpy as np

from stream.learn.backtest.case import Case, Flags, Floats
from stream.learn.backtest.evaluation import Evaluation
from stream.learn.backtest.figures import EvaluationFigures
from stream.learn.backtest.tables import MAINTAINED, PLAIN
from stream.learn.backtest.wording import minute
from stream.messages.times import format_time

_LEFT, _WIDTH, _PANEL, _LANE = 175, 860, 120, 18
_MOST_PANELS, _MOST_LANES = 6, 24


def timeline(evaluation: Evaluation, subject: str, rows: range) -> str:
    """Belief and truth for each state to detect, over lanes of pages, mistakes, revisions and sources set aside."""
    case, axis = evaluation.case, _Axis(evaluation.case, rows)
    counts = np.bincount(axis.of(case.truth) + 1, minlength=len(case.target.states) + 1)[1:]
    states = [state for state in np.argsort(-counts, kind="stable") if state != case.normal] or [case.normal]
    parts, top = [], 8
    for state in sorted(states[:_MOST_PANELS]):
        parts.append(f'<g transform="translate(0 {top})">{_panel(evaluation, state, axis)}</g>')
        top += _PANEL + 18
    for name, layers in _lanes(evaluation, subject, axis):
        track = f'<rect class="track" width="{_WIDTH}" height="{_LANE - 4}"/>'
        parts.append(f'<g transform="translate(0 {top})">{_label(name, -10, 11)}{track}{layers}</g>')
        top += _LANE
    return (
        f'<div class="scroll"><svg class="timeline" viewBox="{-_LEFT} 0 {_LEFT + _WIDTH + 6} {top + 24}" role="img" '
        f'aria-label="Belief, truth and revisions over time">{"".join(parts)}{axis.ticks(top)}</svg></div>'
    )


class _Axis:
    """Time, with the log's gaps closed up."""

    def __init__(self, case: Case, rows: range) -> None:
        self._case, self.rows = case, rows
        edges = np.append(0, np.maximum(self.of(case.durations), 1).cumsum(dtype=float))
        self._edges = edges / edges[-1] * _WIDTH
        # The first row of each pixel. Where rows are wider than pixels, several pixels have the same one.
        self._firsts = np.searchsorted(self._edges, np.arange(_WIDTH), "right") - 1

    def of(self, values: np.ndarray) -> np.ndarray:
        return values[self.rows.start : self.rows.stop]

    def pooled(self, how: np.ufunc, values: Floats | Flags) -> Floats:
        pooled: Floats = how.reduceat(self.of(values).astype(float), self._firsts)
        return pooled

    def mean(self, values: Floats | Flags) -> Floats:
        means: Floats = self.pooled(np.add, values) / np.maximum(np.diff(self._firsts, append=len(self.rows)), 1)
        return means

    def marks(self, spans: Iterable[tuple[int, int]]) -> Floats:
        flags = np.zeros(self.rows.stop, bool)
        for start, stop in spans:
            flags[start:stop] = True
        return self.pooled(np.maximum, flags)

    def ticks(self, top: int) -> str:
        parts = []
        short = np.ptp(self.of(self._case.times)) < 20 * 60 * 10**9
        for x, anchor in zip(np.linspace(0, _WIDTH, 5, dtype=int), ("start", *["middle"] * 3, "end"), strict=True):
            row = self.rows[self._firsts[x] if x < _WIDTH else -1]
            time = format_time(int(self._case.times[row]))
            text = minute(time) + time[16:19] * int(short) if self._case.timed else f"row {row + 1:,}"
            parts.append(f'<path class="grid" d="M{x} {top - 2}v6"/>{_label(text, x, top + 17, anchor)}')
        before_gap = np.diff(self.of(self._case.times)) > self.of(self._case.durations)[:-1]
        gaps = np.unique(self._edges[1:-1][before_gap].astype(int))
        lines = "".join(f"M{x} 8V{top}" for x in gaps) if len(gaps) < 60 else ""
        return f'{"".join(parts)}<path class="gap" d="{lines}"><title>A gap in the log</title></path>'


def _panel(evaluation: Evaluation, state: int, axis: _Axis) -> str:
    def points(values: Floats, step: int = 1) -> str:
        """Pixels in the middle of a level stretch are left out."""
        ys = np.round(_PANEL * (1 - values), 1)
        turns = np.flatnonzero((np.diff(ys, prepend=-1) != 0) | (np.diff(ys, append=-1) != 0))
        return " ".join(f"{x},{ys[x]:g}" for x in turns[::step])

    ours, target = evaluation.maintained.beliefs[:, state], evaluation.case.target
    truth, spread = (
        axis.mean(evaluation.case.truth == state),
        (axis.pooled(np.maximum, ours), axis.pooled(np.minimum, ours)),
    )
    return (
        f'<polygon class="truth" points="0,{_PANEL} {points(truth)} {_WIDTH - 1},{_PANEL}"/>'
        f'<path class="grid" d="M0 0H{_WIDTH}M0 {_PANEL // 2}H{_WIDTH}M0 {_PANEL}H{_WIDTH}"/>'
        f'<polygon class="spread" points="{points(spread[0])} {points(spread[1], -1)}"/>'
        f'<polyline class="plain" points="{points(axis.mean(evaluation.plain[:, state]))}"/>'
        f'<polyline class="maintained" points="{points(axis.mean(ours))}"/>'
        f"{_label('1', -10, 4)}{_label('0', -10, _PANEL + 4)}{_label(target.name, -10, _PANEL // 2 - 3)}"
        f'<g class="strong">{_label("= " + target.states[state], -10, _PANEL // 2 + 13)}</g>'
    )


def _lanes(evaluation: Evaluation, subject: str, axis: _Axis) -> Iterator[tuple[str, str]]:
    case, answers = evaluation.case, evaluation.maintained
    for alert in case.model.alerts[:_MOST_LANES]:
        pages = answers.pager.pages(alert.name).get(subject, ())
        firing = ((case.row_at(subject, each.start), case.row_at(subject, each.end - 1) + 1) for each in pages)
        yield alert.name, _bars(axis.marks(firing), "firing")
    for name, beliefs in ((MAINTAINED, answers.beliefs), (PLAIN, evaluation.plain)):
        yield f"{name} wrong", _bars(axis.mean(evaluation.wrong(beliefs)), name.lower())
    yield "Revisions", _bars(axis.marks((row, row + 1) for row in answers.revised_rows), "revision")
    spans: dict[str, dict[str, list[tuple[int, int]]]] = {}
    for style, events in (("fault", evaluation.faults or []), ("aside", answers.aside)):
        for event in events:
            if event.start in axis.rows or event.start <= axis.rows.start < event.stop:
                spans.setdefault(event.variable, {}).setdefault(style, []).append((event.start, event.stop))
    for name in sorted(spans)[:_MOST_LANES]:
        yield name, "".join(_bars(axis.marks(own), style) for style, own in spans[name].items())


def _bars(shares: Floats, style: str) -> str:
    """A bar at each pixel, as tall as its share, and never too short to see. Faults lie behind, a little larger."""
    tall, inset = _LANE - 4, 3 if style == "aside" else 0
    heights = np.where(shares > 0, np.maximum(np.ceil(shares * (tall - 2 * inset)), 3), 0).astype(int)
    starts = np.flatnonzero(np.diff(heights, prepend=-1))
    bars = zip(starts, np.diff(starts, append=_WIDTH), heights[starts], strict=True)
    path = "".join(f"M{x} {tall - inset}h{width}v-{height}h-{width}z" for x, width, height in bars if height)
    return f'<path class="bar {style}" d="{path}"/>'


def calibration(evaluation: EvaluationFigures) -> str:
    """How often a belief of each strength came true. A dot's size grows with the rows behind it."""
    side, parts = 240, []
    for name, scores in ((PLAIN, evaluation["plain"]), (MAINTAINED, evaluation["maintained"])):
        total = sum(each["rows"] for each in scores["calibration"])
        for each in scores["calibration"]:
            parts.append(
                f'<circle class="dot {name.lower()}" cx="{side * each["believed"]:.1f}" '
                f'cy="{side * (1 - each["observed"]):.1f}" r="{2.5 + 10 * (each["rows"] / total) ** 0.5:.1f}">'
                f"<title>{name}: believed {each['believed']:.0%}, true {each['observed']:.0%} "
                f"of {each['rows']:,} rows</title></circle>"
            )
    ticks = "".join(
        _label(f"{share:.0%}", side * share, side + 26, "middle") + _label(f"{share:.0%}", -15, side * (1 - share) + 4)
        for share in (0, 0.5, 1)
    )
    return (
        f'<svg class="calibration" viewBox="-70 -16 {side + 92} {side + 64}" role="img" aria-label="Calibration">'
        f'<path class="grid" d="M0 0H{side}V{side}H0zM0 {side // 2}H{side}M{side // 2} 0V{side}"/>'
        f'<path class="gap" d="M0 {side}L{side} 0"/>{"".join(parts)}{ticks}'
        f"{_label('Believed', side / 2, side + 44, 'middle')}"
        f'<g transform="rotate(-90)">{_label("Came true", -side / 2, -56, "middle")}</g></svg>'
    )


def _label(text: str, x: float, y: float, anchor: str = "end") -> str:
    shown = escape(text) if len(text) <= 20 else f"{escape(text[:19])}…<title>{escape(text)}</title>"
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}">{shown}</text>'
