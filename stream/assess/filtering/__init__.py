"""Time: exact filtering of a dynamic Bayesian network whose recent past can be changed.

`evidence` says what counts in a slice. The `filter` carries that forward from the journal's checkpoint, and back from
the present. A PIR's `Timeline` sets its beliefs to one slice, so that the checks and revision work on it as ever.
"""

from stream.assess.filtering.timeline import Timeline

__all__ = ["Timeline"]
