"""Exact inference on a cluster of numbers: what their readings say of its cases, and what each says of the others.

Given a case, the members are jointly Gaussian. Summaries of earlier readings are conditioned on, and are no evidence.
Whatever is not known is integrated out, which for a Gaussian is to leave out its row and column. With `tails`, the
Gaussian that is left gives the location and the scale of a multivariate t.

Arrays are by case, then by member, then by row. A PIR has one row at a time, and `learn` has many.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from stream.model.clusters import Cluster
from stream.model.variable import Table

Trust = tuple[float, ...]
"""For each member: 0 where it is not known, 1 where it is, and between for a reading with noise of its own."""

_CACHED_BYTES = 128 << 20
_FLOOR = -1e12
"""Of a log likelihood, so that sums of them stay finite."""


class Inputs(NamedTuple):
    values: tuple[float, ...]
    trust: Trust


class _Plan:
    """All that depends only on which members are known."""

    def __init__(self, cluster: Cluster, reported: int, trust: Trust) -> None:
        known, whole = np.flatnonzero(trust), cluster.covariances
        self.read, self.given = read, given = known[known < reported], known[known >= reported]
        self.unread = unread = np.setdiff1d(np.arange(reported), read)
        self.usual, self.usual_given = cluster.means[:, :reported, None], cluster.means[:, given, None]
        self.slopes = np.linalg.solve(whole[:, given[:, None], given], whole[:, given, :reported]).mT.copy()
        covariances = whole[:, :reported, :reported] - self.slopes @ whole[:, given, :reported]

        own, diagonal = covariances[:, read[:, None], read], np.arange(len(read))
        own[:, diagonal, diagonal] += whole[:, read, read] * (1 / np.array(trust)[read] - 1)
        self.precisions = np.linalg.inv(own)
        self.log_scales = np.linalg.slogdet(own)[1][:, None] / 2

        self.links = covariances[:, unread[:, None], read]
        variances = np.empty((len(whole), reported))
        variances[:, read] = 1 / self.precisions[:, diagonal, diagonal]
        variances[:, unread] = covariances[:, unread, unread] - (self.links @ self.precisions * self.links).sum(axis=2)
        self.variances = np.maximum(variances, 1e-300)[:, :, None]
        """Of each reported member, given all the others that are known."""
        self.read_variances = self.variances[:, read]
        is_read = np.isin(np.arange(reported), read)[:, None]
        self.counts = len(read) - is_read
        """How many other members were read."""
        self.log_scales_without = self.log_scales[:, None] - is_read * np.log(self.variances) / 2


class Fit:
    """Some rows, in all of which the same members are known, under each case."""

    def __init__(self, plan: _Plan, values: Table, tails: float | None, turns: Table | None) -> None:
        self._plan, self._tails, self._turns = plan, tails, turns
        self._centres = plan.usual
        if len(plan.given):
            self._centres = plan.usual + plan.slopes @ self._wrapped(values[plan.given] - plan.usual_given, plan.given)
        self._is_whole = not len(plan.unread)
        centres = self._centres if self._is_whole else self._centres[:, plan.read]
        self._residuals = self._wrapped(values[plan.read] - centres, plan.read)
        self._scaled = plan.precisions @ self._residuals
        self.squares = np.abs(np.einsum("kmr,kmr->kr", self._scaled, self._residuals))
        """The squared Mahalanobis distance."""
        self.count = len(plan.read)
        """Of the readings in each row."""

    def log_density(self, tails: float | None) -> Table:
        """By case and row, but for a constant."""
        if tails:
            return np.asarray(
                -(tails + len(self._plan.read)) / 2 * np.log1p(self.squares / tails) - self._plan.log_scales
            )
        return np.asarray(-0.5 * self.squares - self._plan.log_scales)

    def predict(self, log_prior: Table, readings: Table) -> tuple[Table, Table, Table]:
        """Each reported member's mean and standard deviation given all the others, and its reading's distance.

        The distance is the d for which exp(-d²/2) is the mean, over the cases, of exp(-z²/2). With one likely case it
        is |z|. With two, a reading that fits either is near, although it is far from their mean.
        """
        plan, tails, everyone = self._plan, self._tails, slice(len(readings))
        means, others = self._given_the_others()
        logs = log_prior[:, None] - plan.log_scales_without
        variances = widths = plan.variances
        if tails:
            freedom, stretch = tails + plan.counts, others / tails + 1
            logs = logs - freedom / 2 * np.log(stretch)
            variances = variances * stretch * (tails / freedom)
            widths = variances * (freedom / (freedom - 2))
        else:
            logs = logs - others / 2
        logs -= _log_sum(logs)
        weights = np.exp(logs)

        centres = means[0] if self._turns is None else np.take_along_axis(means, logs.argmax(axis=0)[None], 0)[0]
        apart = self._wrapped(means - centres, everyone)
        shift = (weights * apart).sum(axis=0)
        spreads = np.sqrt((weights * (widths + (apart - shift) ** 2)).sum(axis=0))
        fits = _log_sum(logs - self._wrapped(readings - means, everyone) ** 2 / variances / 2)
        return centres + shift, spreads, np.sqrt(np.abs(2 * fits))

    def _given_the_others(self) -> tuple[Table, Table]:
        """Each member's mean, and the squared distance of the others. The precision matrix gives all at once."""
        plan = self._plan
        errors = self._scaled * plan.read_variances
        shifts, shares = self._residuals - errors, self._scaled * errors
        if not self._is_whole:
            order = np.argsort(np.concatenate([plan.read, plan.unread]))
            implied = plan.links @ self._scaled
            shifts = np.concatenate([shifts, implied], axis=1)[:, order]
            shares = np.concatenate([shares, 0 * implied], axis=1)[:, order]
        return self._centres + shifts, np.abs(self.squares[:, None] - shares)

    def _wrapped(self, differences: Table, members: np.ndarray | slice) -> Table:
        """Those of angles, by the shorter way round."""
        if self._turns is None:
            return differences
        turns = self._turns[members]
        return np.asarray(differences - turns * np.round(differences / np.where(turns, turns, 1)))


def _log_sum(logs: Table) -> Table:
    """Over the cases."""
    top = logs.max(axis=0)
    return np.asarray(top + np.log(np.exp(logs - top).sum(axis=0)))


class ClusterInference:
    """Shared by all PIRs: it keeps nothing of theirs between calls."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        members = cluster.members
        reported = sum(member.summary is None for member in members)
        self._lasting = [member.summary is None or member.summary.is_baseline for member in members]
        turns = np.array([[(member.gaussian and member.gaussian.angle) or 0.0] for member in members])
        self._turns = turns if turns.any() else None
        room = max(4, min(1024, _CACHED_BYTES // cluster.covariances.nbytes))
        self._plan = lru_cache(room)(lambda trust: _Plan(cluster, reported, trust))
        self._one = lru_cache(8)(lambda inputs: self.fit(np.array(inputs.values)[:, None], inputs.trust))
        self.log_likelihood = lru_cache(64)(self._log_likelihood)
        self.without_averages = lru_cache(room)(self._without_averages)

    def fit(self, values: Table, trust: Trust) -> Fit:
        return Fit(self._plan(trust), values, self._cluster.tails, self._turns)

    def by_level(self, inputs: Inputs) -> Inputs:
        return Inputs(inputs.values, self.without_averages(inputs.trust))

    def predict(self, inputs: Inputs, log_prior: Sequence[float], readings: Sequence[float]) -> list[list[float]]:
        """For one row."""
        predicted = self._one(inputs).predict(np.array(log_prior)[:, None], np.array(readings)[:, None])
        return [each[:, 0].tolist() for each in predicted]

    def _without_averages(self, trust: Trust) -> Trust:
        return tuple(each * lasts for each, lasts in zip(trust, self._lasting, strict=True))

    def _log_likelihood(self, inputs: Inputs) -> tuple[float, ...]:
        """Of one row, for each case, with the greatest at 0."""
        cluster = self._cluster
        logs = cluster.weight * self._one(inputs).log_density(cluster.tails)
        if cluster.level_weight:
            logs += cluster.level_weight * self._one(self.by_level(inputs)).log_density(cluster.tails)
        return tuple(np.maximum(logs[:, 0] - logs.max(), _FLOOR).tolist())
