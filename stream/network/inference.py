"""One PIR's view of the network: the inputs that it can set, and the questions that it can ask."""

from collections.abc import Sequence
from math import exp, inf

import numpy as np

from stream.model.model import Level
from stream.model.variable import Table
from stream.network.factors import Factor, Fixed, Input
from stream.network.kernel import LOGS, PLAIN, ROUNDED
from stream.network.most_probable import best_states
from stream.network.program import EVIDENCE, JOINT, MARGINAL, PREDICTION, WATCHED
from stream.network.programs import Programs
from stream.network.runner import Runner
from stream.network.sensitivity import variances_of_belief


class Inference:
    """Setting an input only writes it down. A question then remakes just the stale messages on its way."""

    __slots__ = ("_likelihoods", "_observed", "_programs", "_runner", "_workspace")

    def __init__(self, programs: Programs, runner: Runner) -> None:
        self._programs = programs
        self._runner = runner
        self._workspace = runner.workspace()
        self._likelihoods = programs.factors.likelihoods
        self._observed = 0
        """A bit for each likelihood that is set, by its number."""

    @property
    def nbytes(self) -> int:
        return self._runner.nbytes(self._workspace)

    def observe(self, variable: str, likelihood: Sequence[float] | None) -> None:
        """Replace the variable's likelihood, or with None retract it."""
        factor = self._likelihoods[variable]
        if likelihood is None:
            self._runner.write(self._workspace, factor, PLAIN, [1.0] * factor.count)
            self._observed &= ~(1 << factor.number)
        else:
            self._runner.write(self._workspace, factor, PLAIN, likelihood)
            self._observed |= 1 << factor.number

    def observe_log(self, variable: str, log_likelihood: Sequence[float]) -> None:
        factor = self._likelihoods[variable]
        self._runner.write(self._workspace, factor, LOGS, log_likelihood)
        self._observed |= 1 << factor.number

    def weigh(self, factor_index: int, log_weights: Sequence[float]) -> None:
        """Set one of the further factors. The last variable of its scope runs fastest."""
        self._runner.write(self._workspace, self._programs.factors.weights[factor_index], LOGS, log_weights)

    def assume(self, variable: str, level: Level) -> None:
        """Hold a default at one of its levels, or at any level with a row."""
        for factor, values in self._programs.factors.settings(variable, level):
            self._runner.write(self._workspace, factor, PLAIN, values)

    def marginal(self, variable: str) -> Sequence[float] | None:
        """Its probabilities. Like every answer, None if the evidence is impossible anywhere in the network."""
        return self._runner.ask(self._workspace, self._observed, MARGINAL, variable, PLAIN)

    def prediction(self, variable: str, rounded: bool = False) -> Sequence[float] | None:
        """Its probabilities given all but its own likelihood."""
        return self._runner.ask(self._workspace, self._observed, PREDICTION, variable, ROUNDED if rounded else PLAIN)

    def log_prediction(self, variable: str) -> Sequence[float] | None:
        """The same in logarithms, but for a constant."""
        return self._runner.ask(self._workspace, self._observed, PREDICTION, variable, LOGS)

    def watched(self, rounded: bool = False) -> Sequence[float] | None:
        """The watched variables' probabilities, one after another."""
        return self._runner.ask(self._workspace, self._observed, WATCHED, "", ROUNDED if rounded else PLAIN)

    def log_evidence(self) -> float:
        """The logarithm of the total weight; -inf if the evidence is impossible."""
        return (self._runner.ask(self._workspace, self._observed, EVIDENCE, "", PLAIN) or (-inf,))[0]

    def log_weights_into(self, factor_index: int) -> Sequence[float] | None:
        """What all else says of each assignment of a further factor's scope, in the order that `weigh` takes."""
        return self._runner.ask(self._workspace, self._observed, JOINT, str(factor_index), LOGS)

    def sensitivities(
        self, checked: str, candidates: Sequence[str], state: int | None = None, own_report: bool = True
    ) -> list[float]:
        """For each candidate default, the variance of belief in `checked` as the candidate takes each of its states.

        With `state`, only that state and its complement are told apart. One pass for each outcome of `checked` gives
        its joint weight with every candidate's states, so the candidates cost little more than one would.
        """
        if not candidates:
            return []
        factors, factor = self._programs.factors, self._likelihoods[checked]
        own = self._logs(factor)[1:] if own_report else np.zeros(factor.count)
        states = np.arange(factor.count)
        outcomes = states[:, None] == states if state is None else np.array([states == state, states != state])
        counts = [factors.rows[name].count for name in candidates]
        joint = np.empty((len(outcomes), sum(counts)))
        (form, *values), observed = self._written(factor), self._observed
        try:
            for weights, likelihood in zip(joint, np.where(outcomes, own, -inf).tolist(), strict=True):
                self.observe_log(checked, likelihood)
                self._runner.weigh_defaults(self._workspace, self._observed, checked, candidates, weights)
        finally:
            self._runner.write(self._workspace, factor, int(form), values)
            self._observed = observed
        return variances_of_belief(joint, counts)

    def most_probable(self) -> tuple[dict[str, int], float] | None:
        """The most probable states of all the variables together, and their probability."""
        if (total := self.log_evidence()) == -inf:
            return None
        programs, factors = self._programs, self._programs.factors
        best, weight = best_states(programs.whole_tree, list(map(self._table, programs.whole.factors)), factors.sizes)
        places = {name: best[axes[0]] if axes else 0 for name, axes in factors.axes.items()}
        return {name: int(factors.states[name][places[name]]) for name in factors.variables}, min(
            exp(weight - total), 1.0
        )

    def _written(self, factor: Input) -> Sequence[float]:
        """An input's form, followed by its values."""
        return self._workspace.inputs[factor.start : factor.start + 1 + factor.count]

    def _logs(self, factor: Input) -> Table:
        """An input's values in logarithms, counted from 1."""
        values = np.array(self._written(factor))
        return values if values[0] == LOGS else _log(values)

    def _table(self, factor: Factor) -> Table:
        if isinstance(factor, Input):
            return np.asarray(self._logs(factor)[factor.positions])
        assert isinstance(factor, Fixed)
        return _log(factor.table)


def _log(table: Table) -> Table:
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(table))
