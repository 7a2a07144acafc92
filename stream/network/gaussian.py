"""Exact inference on a cluster of numbers: what their readings say of its cases, and what each says of the others.

Given a case, the members are jointly Gaussian. Summaries of earlier readings are conditioned on, and are no evidence.
Whatever is not known is integrated out, which for a Gaussian is to leave out its row and column. With `tails`, the
Gaussian that is left gives the location and the scale of a multivariate t.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import inf
from typing import NamedTuple

import numpy as np

from stream.model.clusters import Cluster
from stream.model.variable import Table

_CACHED_BYTES = 128 << 20
_FLOOR = -1e12
"""Of a log likelihood, so that sums of them stay finite."""


class Inputs(NamedTuple):
    """An entry for each member."""

    values: tuple[float, ...]
    trust: tuple[float, ...]
    """0 where the value is not known, 1 where it is, and between for a reading with noise of its own."""


class _Plan:
    """All that depends only on which members are known. Arrays are by case first."""

    def __init__(self, cluster: Cluster, reported: int, trust: tuple[float, ...]) -> None:
        known, whole = np.flatnonzero(trust), cluster.covariances
        self.read, self.given = read, given = known[known < reported], known[known >= reported]
        self.slopes = np.linalg.solve(whole[:, given[:, None], given], whole[:, given, :reported]).mT.copy()
        covariances = whole[:, :reported, :reported] - self.slopes @ whole[:, given, :reported]

        own = covariances[:, read[:, None], read]
        diagonal = np.arange(len(read))
        own[:, diagonal, diagonal] += whole[:, read, read] * (1 / np.array(trust)[read] - 1)
        precisions = np.linalg.inv(own)
        self.log_scales = np.linalg.slogdet(own)[1] / 2

        # One product with the residuals gives the mean of each member that was not read, and for each that was, how
        # far it is from what the others predict.
        self.gains = covariances[:, :, read] @ precisions
        self.variances = np.einsum("kii->ki", covariances) - (self.gains * covariances[:, :, read]).sum(axis=2)
        self.variances[:, read] = 1 / precisions[:, diagonal, diagonal]
        self.variances = np.maximum(self.variances, 1e-300)
        self.gains[:, read] = precisions * self.variances[:, read, None]
        self.is_read = np.isin(np.arange(reported), read)


class _Fit(NamedTuple):
    plan: _Plan
    means: Table
    """Of each reported member, given the other members that are known."""
    squares: Table
    """The squared Mahalanobis distance of the readings."""
    shares: Table
    """How much less that would be without each member."""


class ClusterInference:
    """Shared by all PIRs: it keeps nothing of theirs between calls."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        members = cluster.members
        self.reported = sum(member.summary is None for member in members)
        self._lasting = [member.summary is None or member.summary.is_baseline for member in members]
        self._has_averages = not all(self._lasting)
        turns = np.array([(member.gaussian and member.gaussian.angle) or 0.0 for member in members])
        self._turns = turns if turns.any() else None
        self._plan = lru_cache(max(4, min(1024, _CACHED_BYTES // cluster.covariances.nbytes)))(self._make_plan)
        self._fit = lru_cache(8)(self._make_fit)

    def log_likelihood(self, inputs: Inputs) -> tuple[float, ...]:
        """For each case, with the greatest at 0."""
        cluster = self._cluster
        logs = cluster.weight * self._log_density(self._fit(inputs))
        if cluster.level_weight:
            logs += cluster.level_weight * self._log_density(self._fit(self.by_level(inputs)))
        return tuple(np.maximum(logs - logs.max(), _FLOOR).tolist())

    def by_level(self, inputs: Inputs) -> Inputs:
        """Without the moving averages."""
        if not self._has_averages:
            return inputs
        return Inputs(
            inputs.values, tuple([each * lasts for each, lasts in zip(inputs.trust, self._lasting, strict=True)])
        )

    def predict(self, inputs: Inputs, prior: Sequence[float], readings: Sequence[float]) -> tuple[Table, Table, Table]:
        """Each reported member's mean and standard deviation given all the others, and its reading's distance.

        The distance is the d for which exp(-d²/2) is the mean, over the cases, of exp(-z²/2). With one likely case it
        is |z|. With two, a reading that fits either is near, although it is far from their mean.
        """
        plan, means, squares, shares = self._fit(inputs)
        others, count, variances = (
            np.maximum(squares[:, None] - shares, 0),
            len(plan.read) - plan.is_read,
            plan.variances,
        )
        with np.errstate(divide="ignore"):
            logs = (np.log(prior) - plan.log_scales)[:, None] + plan.is_read * np.log(variances) / 2
        if tails := self._cluster.tails:
            logs -= (tails + count) / 2 * np.log1p(others / tails)
            variances = variances * (tails + others) / (tails + count)
        else:
            logs -= others / 2
        logs -= logs.max(axis=0)
        weights = np.exp(logs)
        totals = weights.sum(axis=0)

        likeliest = means[logs.argmax(axis=0), np.arange(self.reported)]
        apart = self._wrapped(means - likeliest)
        shift = (weights * apart).sum(axis=0) / totals
        widths = variances * (tails + count) / (tails + count - 2) if tails else variances
        spreads = np.sqrt((weights * (widths + (apart - shift) ** 2)).sum(axis=0) / totals)
        fits = np.logaddexp.reduce(logs - self._wrapped(np.array(readings) - means) ** 2 / variances / 2, axis=0)
        return likeliest + shift, spreads, np.sqrt(np.clip(2 * (np.log(totals) - fits), 0, inf))

    def _log_density(self, fit: _Fit) -> Table:
        if tails := self._cluster.tails:
            return np.asarray(-fit.plan.log_scales - (tails + len(fit.plan.read)) / 2 * np.log1p(fit.squares / tails))
        return np.asarray(-fit.plan.log_scales - fit.squares / 2)

    def _make_plan(self, trust: tuple[float, ...]) -> _Plan:
        return _Plan(self._cluster, self.reported, trust)

    def _make_fit(self, inputs: Inputs) -> _Fit:
        plan, values, usual = self._plan(inputs.trust), np.array(inputs.values), self._cluster.means
        means = usual[:, : self.reported]
        if len(plan.given):
            means = means + (plan.slopes @ self._wrapped(values - usual).take(plan.given, 1)[:, :, None])[:, :, 0]
        residuals = self._wrapped(values[: self.reported] - means) * plan.is_read
        products = (plan.gains @ residuals.take(plan.read, 1)[:, :, None])[:, :, 0]
        scaled = products * plan.is_read / plan.variances
        means = means + np.where(plan.is_read, residuals - products, products)
        return _Fit(plan, means, np.maximum((scaled * residuals).sum(axis=1), 0), scaled * products)

    def _wrapped(self, differences: Table) -> Table:
        """Those of angles, by the shorter way round."""
        if self._turns is None:
            return differences
        turns = self._turns[: differences.shape[-1]]
        return np.asarray(differences - turns * np.round(differences / np.where(turns, turns, 1)))
