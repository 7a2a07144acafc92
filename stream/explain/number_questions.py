"""How much a reading of an unreported number would tell of a network variable.

Given each of that variable's states, the number is taken to be normal, with its exact mean and standard deviation.
"""

from collections.abc import Iterator, Sequence
from math import exp, inf, log, remainder

import numpy as np

from stream.explain.inquiry import Allowance, Inquiry
from stream.explain.types import Question
from stream.explain.wording import amount
from stream.messages.rejection import Rejection
from stream.model.variable import Table
from stream.network import rounded

_POINTS = np.linspace(-6, 6, 97)
"""In standard deviations, for integrating over a normal distribution."""
_MASSES = np.exp(-(_POINTS**2) / 2) / np.exp(-(_POINTS**2) / 2).sum()


def number_questions(inquiry: Inquiry, unreported: Sequence[str]) -> Iterator[Question]:
    """One for each of these numbers and each explained network variable."""
    model, allowance, missed = inquiry.model, Allowance(), 0
    for about in (name for name in inquiry.variables if name in model.network and unreported):
        count = len(model.names[about].states)
        checks = sum(map(inquiry.number_costs.of_check, unreported))
        if allowance.spend(count * (2 * inquiry.change_cost(about) + checks + 3 * count * len(unreported))):
            yield from _about(inquiry, about, unreported)
        else:
            missed += 1
    if missed:
        inquiry.cut_short.append(f"Which number to read next was not worked out for {missed:,} of the variables.")


def _about(inquiry: Inquiry, about: str, unreported: Sequence[str]) -> Iterator[Question]:
    beliefs, states = inquiry.pir.beliefs, inquiry.model.names[about].states
    total, log_priors, expected = beliefs.log_network_weight(), {}, {}
    for index, state in enumerate(states):
        try:
            with inquiry.supposing_states({about: index}):
                if (weight := beliefs.log_network_weight()) > -inf:
                    log_priors[state], expected[state] = weight - total, beliefs.expected(dict.fromkeys(unreported))
        except Rejection:
            return
    priors = np.array([*log_priors.values()])
    for name in unreported:
        if not (given := [each[name] for each in expected.values() if name in each]):
            continue
        means, sds = np.array([each.mean for each in given]), np.array([each.sd for each in given])
        if (gaussian := inquiry.model.numbers[name].gaussian) and gaussian.angle:
            means = means[0] + np.array([remainder(mean - means[0], gaussian.angle) for mean in means])
        nats = sum(
            exp(prior) * (_log_posteriors(priors, means, sds, means[at] + sds[at] * _POINTS)[:, at] - prior) @ _MASSES
            for at, prior in enumerate(priors)
        )
        outcomes = {
            f"about {amount(each.mean, each.sd)}": dict.fromkeys(states, 0.0)
            | dict(zip(log_priors, map(rounded, row), strict=True))
            for each, row in zip(given, np.exp(_log_posteriors(priors, means, sds, means)), strict=True)
        }
        yield {"variable": name, "bits": max(float(nats) / log(2), 0), "about": about, "outcomes": outcomes}


def _log_posteriors(log_priors: Table, means: Table, sds: Table, readings: Table) -> Table:
    """By reading and state."""
    logs = log_priors - np.log(sds) - np.clip((readings[:, None] - means) / sds, -1e100, 1e100) ** 2 / 2
    return np.asarray(logs - np.logaddexp.reduce(logs, axis=1, keepdims=True))
