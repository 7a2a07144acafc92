"""The most probable state of all the network's variables together.

With steps, that is of the present step's, summed over all earlier ones. The engine can only maximise, and would do so
over the step before as well. So the variables that are coupled to that step are searched by branch and bound, and once
they are fixed the engine's choice of the rest is right.
"""

from collections.abc import Mapping, Sequence
from math import exp, inf

from stream.explain.inquiry import Allowance, Inquiry
from stream.explain.types import Joint
from stream.messages.rejection import Rejection
from stream.network import rounded

_PER_VARIABLE = 60
"""The microseconds that the engine takes to maximise, beyond those of a query."""


def most_probable(inquiry: Inquiry) -> Joint | None:
    network = inquiry.model.network
    if not network:
        return None
    try:
        best = _Search(inquiry).run() if inquiry.model.timing else inquiry.pir.beliefs.most_probable()
    except Rejection:
        inquiry.cut_short.append("The search for the most probable explanation was too large to finish.")
        return None
    if best is None:
        return None
    states, probability = best
    return {
        "states": {name: network[name].states[states[name]] for name in network},
        "probability": rounded(probability),
    }


class _Search:
    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry = inquiry
        self._beliefs = inquiry.pir.beliefs
        self._allowance = Allowance()
        self._best: Mapping[str, int] = {}
        self._best_weight = -inf

    def run(self) -> tuple[Mapping[str, int], float] | None:
        total, smoother = self._beliefs.log_network_weight(), self._inquiry.smoother
        coupled = smoother.coupled if smoother else []
        stack: list[tuple[float, dict[str, int]]] = [(total, {})]
        while stack:
            weight, states = stack.pop()
            if weight <= self._best_weight:  # no whole state weighs more than a part of it
                continue
            if len(states) == len(coupled):
                self._complete(states)
            else:
                stack += self._branches(states, coupled[len(states)])
        return (self._best, min(exp(self._best_weight - total), 1.0)) if self._best else None

    def _branches(self, states: dict[str, int], name: str) -> Sequence[tuple[float, dict[str, int]]]:
        """The heaviest last."""
        longer = [{**states, name: state} for state in range(len(self._inquiry.model.network[name].states))]
        self._spend(len(longer) * (self._inquiry.change_cost(name) + 10 * len(states)))
        return sorted(((self._weight(each), each) for each in longer), key=lambda pair: pair[0])

    def _complete(self, states: Mapping[str, int]) -> None:
        network = self._inquiry.model.network
        self._spend(100 * self._inquiry.query_cost + _PER_VARIABLE * len(network))
        with self._inquiry.supposing_states(states):
            found = self._beliefs.most_probable()
        if found and (weight := self._weight(whole := {name: found[0][name] for name in network})) > self._best_weight:
            self._best, self._best_weight = whole, weight

    def _weight(self, states: Mapping[str, int]) -> float:
        with self._inquiry.supposing_states(states):
            return self._beliefs.log_network_weight()

    def _spend(self, cost: float) -> None:
        if not self._allowance.spend(cost):
            raise Rejection("too-large", "the search took too long")
