"""Exact incremental inference in Bayesian networks.

A model's `factors` are joined in a `tree`, which `planning` chooses. `propagation` on it yields a `program` for the
`kernel`. `programs` decides when to compile one, and the `runner` runs them and owns their memory. A `Network` holds
both for all PIRs, and an `Inference` is one PIR's view of it.
"""

from stream.network.inference import Inference
from stream.network.network import Network
from stream.network.planning import MEMORY_LIMIT, Size
from stream.network.program import is_cold
from stream.network.rounding import all_rounded, rounded

__all__ = ["MEMORY_LIMIT", "Inference", "Network", "Size", "all_rounded", "is_cold", "rounded"]
