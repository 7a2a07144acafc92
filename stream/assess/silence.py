"""Finding the first slice of a silence in which an alert or a level changes, without stepping through them all.

Belief in a silence is a ratio of sums of exponentials, so the longer it has lasted, the more slowly it bends. Every
slice is examined at first, and then fewer and fewer. Once one differs, bisection finds the first that does.
"""

from collections.abc import Sequence
from math import inf

from stream.assess.alerting import would_change
from stream.assess.context import Context
from stream.assess.revision import failing_constraints, may_return

_DENSITY = 16
"""Slices examined for each doubling of the silence."""
_SETTLED = 1e-12
_NEGLIGIBLE = -700


def first_change(context: Context, slices: range) -> int | None:
    """The beliefs are left at whichever slice was examined last."""
    assert context.timeline
    timeline, present, end = context.timeline, context.timeline.present, slices[-1]
    failing = failing_constraints(context)

    def differs(index: int) -> bool:
        timeline.show_future(index)
        return would_change(context) or failing_constraints(context) != failing or may_return(context)

    same, stride, last = slices.start - 1, 1, None
    while same < end:
        if differs(index := min(same + stride, end)):
            while index - same > 1:
                middle = (same + index) // 2
                same, index = (same, middle) if differs(middle) else (middle, index)
            return index
        message = context.beliefs.moment.before
        timeline.filter.forget_between(present + 1, index - 1)
        # An odd stride meets every phase of a belief that alternates.
        stride = (
            8 * stride + 1
            if _is_settled(last, message)
            else 1 << max((index - present) // _DENSITY, 1).bit_length() - 1 | 1
        )
        same, last = index, message
    return None


def _is_settled(old: Sequence[float] | None, new: Sequence[float] | None) -> bool:
    if old is None or new is None:
        return False
    return all(b == -inf or b <= a < _NEGLIGIBLE or abs(a - b) < _SETTLED for a, b in zip(old, new, strict=True))
