"""Truth maintenance: when a check fails, revise the fewest assumptions that pass it, and reinstate them later.

`method` runs the `checks` in order. For one that fails, `search` finds the least revision that `policy` allows, and the
step's `reviser` makes it. `reinstatement` finds what can return, and `withdrawals` undoes what a mistaken report did.
"""

from stream.assess.revision.checks import Distance
from stream.assess.revision.consistency import Contradiction
from stream.assess.revision.method import failing_constraints, may_return, revise
from stream.assess.revision.nogoods import minimal_nogoods
from stream.assess.revision.slack import spend_slack

__all__ = ["Contradiction", "Distance", "failing_constraints", "may_return", "minimal_nogoods", "revise", "spend_slack"]
