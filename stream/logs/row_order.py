"""Whether a table is laid out in some order other than time's, so that it must be sorted before it is assessed."""

from collections.abc import Callable, Iterable
from itertools import groupby, pairwise

from stream.logs.grid import Cells, Rows
from stream.logs.layout import Layout


def is_newest_first(top: Rows) -> bool:
    steps = [later - earlier for earlier, later in pairwise(top.times) if later != earlier]
    return 2 * sum(step < 0 for step in steps) > len(steps)


def needs_sorting(top: Rows, layout: Layout, all_runs: Callable[[], Iterable[Cells]]) -> bool:
    """Whether it is newest first, or has all of one tag and then all of the next. `top` is its first rows.

    A table in time order that has some late rows is not sorted: a live service would have met them late too.
    """
    if is_newest_first(top):
        return True
    if "tag" not in layout.roles or not top.times:
        return False
    keys = [*zip(*(top.columns[place] for place in layout.series), strict=True)]
    blocks = [key for key, _ in groupby(keys)]
    if len(blocks) > len({*blocks}) or len(blocks) == len({*zip(keys, top.times, strict=True)}):
        return False  # its series take turns, or none has had a second time
    if any(keys[n] != keys[n - 1] and top.times[n] < top.times[n - 1] for n in range(1, len(keys))):
        return True
    tag = layout.roles["tag"]
    met = {*top.columns[tag]}
    return any(not met.issuperset(run.columns[tag]) for run in all_runs())
