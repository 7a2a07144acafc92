"""What history must be cleared of, and how its rows weigh, before anything is fitted to it. None of it needs bins.

`clean` takes out missing-value codes and wild values, and finds each sensor's hard limits and whether it is a counter.
`holds` tells a log of changes from a regular one.
"""

from stream.learn.cleaning.clean import Findings, clean
from stream.learn.cleaning.weights import holds, is_polled, label_rows, weights_of

__all__ = ["Findings", "clean", "holds", "is_polled", "label_rows", "weights_of"]
