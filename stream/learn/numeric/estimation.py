"""The mean and the covariance of the numbers and their summaries, in each hidden state."""

from dataclasses import dataclass

import numpy as np

from stream.learn.bins import Codes, Numbers

_FEW_ROWS = 10
"""An estimate for one state counts that for all the states as this many rows more."""
_FLOOR = 1e-5
"""As a share of each member's variance. It leaves room to round the correlations."""


@dataclass(frozen=True)
class Moments:
    """By case: a stage, and within it a mode."""

    counts: Numbers
    means: Numbers
    own: Numbers
    """The covariances of each case's own rows."""
    pooled: Numbers

    def covariances(self, pooling: float, shrinkage: float, resolutions: Numbers) -> Numbers:
        """Each case's is moved toward that of all, and then toward one in which different sensors are independent."""
        share = ((1 - pooling) * self.counts / (self.counts + _FEW_ROWS))[:, None, None]
        sensors = np.arange(len(self.pooled)) % len(resolutions)
        kept = np.where(sensors[:, None] == sensors, 1, 1 - shrinkage)
        covariances = (share * self.own + (1 - share) * self.pooled) * kept
        diagonal = np.arange(len(sensors))
        rounding = resolutions[sensors] ** 2 / 12 * np.where(diagonal < len(resolutions), 1, 0.01)
        covariances[:, diagonal, diagonal] *= 1 + _FLOOR
        covariances[:, diagonal, diagonal] += _FLOOR * self.pooled.diagonal() + rounding
        return np.asarray(covariances)


def moments_of(values: Numbers, stages: Codes, modes: Codes, shape: tuple[int, int]) -> Moments:
    """`values` is by member and row. A pair of a stage and a mode that is rare gets the sum of their two effects."""
    known = ~np.isnan(values)
    overall = _means(values, known, np.zeros(len(stages), np.intp), 1, 0)
    rest = np.where(known, values - overall.T, 0)
    by_mode = _means(rest, known, modes, shape[1], 0)
    rest -= known * by_mode[modes].T
    by_stage = _means(rest, known, stages, shape[0], 0)
    rest -= known * by_stage[stages].T
    cases = stages * shape[1] + modes
    by_case = _means(rest, known, cases, shape[0] * shape[1], 10 * _FEW_ROWS)
    rest -= known * by_case[cases].T

    products, pairs = np.zeros((2, len(by_case), len(values), len(values)))
    for case in range(len(by_case)):
        own, flags = rest[:, cases == case], known[:, cases == case].astype(np.float32)
        products[case], pairs[case] = own @ own.T, flags @ flags.T
    pooled = _definite(products.sum(axis=0) / np.maximum(pairs.sum(axis=0), 1), known.all())
    own = _definite(np.where(pairs > 1, products / np.maximum(pairs, 1), pooled), known.all())
    means = overall + (by_stage[:, None] + by_mode).reshape(by_case.shape) + by_case
    return Moments(np.bincount(cases, minlength=len(by_case)).astype(float), means, own, pooled)


def resolutions_of(values: Numbers) -> Numbers:
    """The least difference between two of each number's readings. None is known more closely than that."""
    gaps = [np.diff(np.unique(each[~np.isnan(each)])) for each in values]
    return np.array([max(float(np.quantile(each, 0.05)), 1e-25) if len(each) else 1.0 for each in gaps])


def _means(values: Numbers, known: np.ndarray, groups: Codes, size: int, prior_rows: float) -> Numbers:
    sums = np.array([np.bincount(groups[own], each[own], size) for each, own in zip(values, known, strict=True)])
    counts = np.array([np.bincount(groups[own], minlength=size) for own in known])
    return np.asarray((sums / np.maximum(counts + prior_rows, 1)).T)


def _definite(covariances: Numbers, is_complete: bool | np.bool_) -> Numbers:
    """Where rows have gaps, each entry rests on other rows, and they may not fit together. Further noise mends that."""
    if is_complete:
        return covariances
    sds = np.sqrt(np.maximum(np.einsum("...ii->...i", covariances), 1e-300))
    least = np.linalg.eigvalsh(covariances / sds[..., None] / sds[..., None, :])[..., :1, None]
    return np.asarray(covariances * (1 + 2 * np.maximum(-least, 0) * np.eye(sds.shape[-1])))
