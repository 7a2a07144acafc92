"""Puts the rows of the hour that repeats in autumn on the right side of the clocks' change, and in time order.

`WallClock` sees one time after another, and knows the second pass by its step back: 02:40, 02:00. That fails on
hourly rows and on rows sorted by local time, which only repeat (02:00, 02:00), and on rows that are newest first.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta, tzinfo
from itertools import groupby

from stream.logs.grid import Rows
from stream.logs.wall_clock import WallClock
from stream.messages.times import SECOND

_ONE_SECOND = timedelta(seconds=1)


def with_repeated_hours(
    runs: Iterable[Rows], clock: WallClock, series: Sequence[int], may_wait: bool
) -> Iterator[Rows]:
    """`clock` is the one that the runs are being read by. The `series` columns tell whose readings a row has.

    Unless it `may_wait` for the hour's last row, as on a live pipe, only an hour that lies within one run is mended.
    """
    held: list[Rows] = []
    before, repeats, is_whole = None, 0, True
    for rows in runs:
        zone = clock.zone
        pieces = [(False, rows)] if repeats == clock.repeats and not held else _pieces(rows, zone)
        for is_repeated, piece in pieces:
            if is_repeated:
                held.append(piece)
                continue
            if held and piece.times:
                is_backward = piece.times[0] < held[0].times[0] and (before is None or before > held[0].times[0])
                yield from _mended(Rows.joined(held), zone, series, is_backward) if is_whole else held
                held = []
            before, is_whole = (piece.times[-1], True) if piece.times else (before, is_whole)
            yield piece
        if held and not may_wait:
            yield from held
            held, is_whole = [], False
        repeats = clock.repeats
    if held:
        yield from _mended(Rows.joined(held), clock.zone, series, before is not None and before > held[0].times[0])


def _shown(time: int, zone: tzinfo) -> tuple[datetime, int]:
    """What the clocks showed, and if they showed it twice, how long apart."""
    moment = datetime.fromtimestamp(time // SECOND, zone)
    first, second = (moment.replace(fold=fold).utcoffset() or timedelta() for fold in (0, 1))
    return moment, (first - second) // _ONE_SECOND * SECOND


def _pieces(rows: Rows, zone: tzinfo) -> Iterator[tuple[bool, Rows]]:
    """The stretches of a run, each with whether it is in a repeated hour."""
    if rows.faults:
        yield False, rows.taken([])._replace(faults=rows.faults)
    for is_repeated, places in groupby(range(len(rows.times)), lambda place: _shown(rows.times[place], zone)[1] > 0):
        yield is_repeated, rows.taken([*places])


def _mended(rows: Rows, zone: tzinfo, series: Sequence[int], is_backward: bool) -> Iterator[Rows]:
    shown = [_shown(time, zone) for time in rows.times]
    times = [time - change * moment.fold for time, (moment, change) in zip(rows.times, shown, strict=True)]
    places = range(len(times))[:: -1 if is_backward else 1]
    clock = WallClock(zone)
    firsts = [moment.replace(fold=0) for moment, _ in shown]
    second = {n for n in places if clock.utcoffset(firsts[n]) != firsts[n].utcoffset()}
    if not second:
        alike: dict[Hashable, list[int]] = {}
        for n in places:
            alike.setdefault((times[n], *(rows.columns[column][n] for column in series)), []).append(n)
        second = {n for own in alike.values() for n in own[(len(own) + 1) // 2 :]}
    rows = rows._replace(times=[time + shown[n][1] * (n in second) for n, time in enumerate(times)])
    for is_second in (is_backward, not is_backward):
        yield rows.taken([n for n in range(len(times)) if (n in second) == is_second])
