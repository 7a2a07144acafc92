"""What docs/numbers.md says, worked out by listing every path of states. It shares no code with the product.

A model is a model file's own data, with parents before their children. Times are in seconds.
"""

from functools import cache
from itertools import product
from math import inf, log, sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal, multivariate_t

SUMMARIES = ("previous", "average", "baseline")


class Reading(NamedTuple):
    variable: str
    source: str
    time: float
    value: float


def entry_for(table, keys, states):
    for key in keys:
        if isinstance(table, dict):
            table = table[states[key]]
    return table


def kind_of(entry):
    return next((kind for kind in SUMMARIES if kind in entry), None)


class Oracle:
    """`readings` are those that have not been withdrawn. `pins` has a level by source and variable."""

    def __init__(self, model, readings, pins=None, began=0, now=0):
        self.model, self.pins, self.now = model, pins or {}, now
        self.readings = sorted(readings, key=lambda each: each.time)
        self.variables = model["variables"]
        self.discrete = [name for name, entry in self.variables.items() if "states" in entry]
        self.numbers = [name for name in self.variables if name not in self.discrete]
        self.length = model.get("step")
        self.steps = range(self.step_of(began), self.step_of(now) + 1)
        self.known, self.joint, self.density = cache(self._known), cache(self._joint), cache(self._density)
        self.clusters = self._clusters()
        self.cases = list(product(*(self.variables[name]["states"] for name in self.discrete)))
        self.paths, self.log_priors = self._paths()

    def step_of(self, time):
        return int(time // self.length) if self.length else 0

    # Answers

    def probabilities(self, name):
        weights = softmax(self._log_weights(self.steps[-1]))
        place = self.discrete.index(name)
        return {
            state: sum(weight for case, weight in zip(self.cases, weights, strict=True) if case[place] == state)
            for state in self.variables[name]["states"]
        }

    def estimate(self, name):
        step = self.steps[-1]
        if reading := self._counted(name, step):
            return {"mean": reading.value, "sd": 0}
        check = self.check(name, step)
        return check and {"mean": check["expected"], "sd": check["spread"]}

    def check(self, name, step, value=None):
        """The fields of a reading in an update. None for a counter with no earlier total."""
        total, gap = (0, 1)
        if self.variables[name].get("counter"):
            if not (last := self._last_total(name, step)):
                return None
            total, gap = last
        cluster = next(each for each in self.clusters if name in each)
        others = tuple(each for each in self._read(cluster, step) if each != name)
        logs = self._log_weights(step, without=cluster) + [self.density(cluster, step, c, others) for c in self.cases]
        means, scales, variances = np.array([self._given(name, cluster, step, c, others) for c in self.cases]).T
        weights = softmax(logs)
        mean = weights @ means
        fields = {"expected": total + gap * mean, "spread": gap * sqrt(weights @ (variances + (means - mean) ** 2))}
        if value is not None and (amount := self._amount(name, step, value)) is not None:
            nearness = logsumexp(logs - (amount - means) ** 2 / scales / 2) - logsumexp(logs)
            fields |= {"off": gap * (amount - mean), "distance": sqrt(max(0, -2 * nearness))}
        return fields

    # The states

    def _paths(self):
        paths = [((), 0.0)]
        for _ in self.steps:
            paths = [
                ((*path, place), weight + log(chance))
                for path, weight in paths
                for place, case in enumerate(self.cases)
                if (chance := self._chance(self.cases[path[-1]] if path else None, case))
            ]
        return np.array([path for path, _ in paths]), np.array([weight for _, weight in paths])

    def _chance(self, before, case):
        states, chance = dict(zip(self.discrete, case, strict=True)), 1
        for name in self.discrete:
            entry = self.variables[name]
            table = entry["table"]
            if before:
                earlier = dict(zip(self.discrete, before, strict=True))
                if "then" not in entry:
                    chance *= earlier[name] == states[name]
                    continue
                table = entry_for(entry["then"]["table"], entry["then"]["previous"], earlier)
            chance *= entry_for(table, entry.get("parents", ()), states)[entry["states"].index(states[name])]
        return chance

    def _log_weights(self, step, without=None):
        """Of each case in that step, leaving out one cluster's readings in it."""
        logs = self.log_priors.copy()
        for (place, other), cluster in product(enumerate(self.steps), self.clusters):
            if (other, cluster) != (step, without):
                logs += np.array([self._likelihood(cluster, other, case) for case in self.cases])[self.paths[:, place]]
        cases = self.paths[:, self.steps.index(step)]
        return np.array([np.logaddexp.reduce(logs[cases == place]) for place in range(len(self.cases))])

    # The numbers

    def _clusters(self):
        links = [{*noise["of"]} for noise in self.model.get("noise", ())]
        for name in self.numbers:
            entry = self.variables[name]
            links.append({name, entry.get(kind_of(entry), name), *entry.get("slopes", ())})
        clusters = []
        for link in links:
            joined = link.union(*(each for each in clusters if each & link))
            clusters = [*(each for each in clusters if not each & link), joined]
        return [frozenset(each) for each in clusters]

    def _noise(self, cluster):
        return next((noise for noise in self.model.get("noise", ()) if noise["of"][0] in cluster), {})

    def _joint(self, case):
        """Each number is a constant plus a sum of noises. Gives their means and their covariances."""
        states, size = dict(zip(self.discrete, case, strict=True)), len(self.numbers)
        means, loads, correlations = np.zeros(size), np.zeros((size, size)), np.eye(size)
        for place, name in enumerate(self.numbers):
            entry = self.variables[name]
            keys = [parent for parent in entry.get("parents", ()) if parent in states]
            means[place], loads[place, place] = (entry_for(entry[key], keys, states) for key in ("mean", "sd"))
            for parent, slope in entry.get("slopes", {}).items():
                means[place] += entry_for(slope, keys, states) * means[self.numbers.index(parent)]
                loads[place] += entry_for(slope, keys, states) * loads[self.numbers.index(parent)]
        for noise in self.model.get("noise", ()):
            places = [self.numbers.index(name) for name in noise["of"]]
            for row, cells in enumerate(entry_for(noise.get("correlations", ()), noise.get("parents", ()), states), 1):
                correlations[places[row], places[:row]] = correlations[places[:row], places[row]] = cells
        return means, loads @ correlations @ loads.T

    def _located(self, cluster, step, case, names, by_level=False):
        """The location and the scale of these numbers' readings, given the summaries that are known."""
        means, whole = self.joint(case)
        kinds = ("baseline",) if by_level else SUMMARIES
        given = [name for name in self.known(step) if name in cluster and kind_of(self.variables[name]) in kinds]
        ours, theirs = ([self.numbers.index(name) for name in each] for each in (names, given))
        gain = whole[np.ix_(ours, theirs)] @ np.linalg.inv(whole[np.ix_(theirs, theirs)])
        location = means[ours] + gain @ ([self.known(step)[name] for name in given] - means[theirs])
        counted = [self._counted(name, step) if name in self.known(step) else None for name in names]
        further = whole[ours, ours] * [1 / self._trust(each) - 1 if each else 0 for each in counted]
        return location, whole[np.ix_(ours, ours)] - gain @ whole[np.ix_(theirs, ours)] + np.diag(further)

    def _density(self, cluster, step, case, names, by_level=False):
        if not names:
            return 0.0
        location, scale = self._located(cluster, step, case, names, by_level)
        values, tails = [self.known(step)[name] for name in names], self._noise(cluster).get("tails")
        if tails:
            return multivariate_t.logpdf(values, location, scale, tails)
        return multivariate_normal.logpdf(values, location, scale)

    def _likelihood(self, cluster, step, case):
        noise, names = self._noise(cluster), self._read(cluster, step)
        whole = noise.get("weight", 1) * self.density(cluster, step, case, names)
        if level_weight := noise.get("level_weight"):
            return whole + level_weight * self.density(cluster, step, case, names, True)
        return whole

    def _given(self, name, cluster, step, case, others):
        """The location, the squared scale and the variance of one reading, given the others."""
        location, scale = self._located(cluster, step, case, (name, *others))
        residuals = [self.known(step)[other] for other in others] - location[1:]
        precision = np.linalg.inv(scale[1:, 1:])
        mean = location[0] + scale[0, 1:] @ precision @ residuals
        square = scale[0, 0] - scale[0, 1:] @ precision @ scale[1:, 0]
        if not (tails := self._noise(cluster).get("tails")):
            return mean, square, square
        freedom = tails + len(others)
        square *= (tails + residuals @ precision @ residuals) / freedom
        return mean, square, square * freedom / (freedom - 2)

    # What counts in a step

    def _source(self, reading):
        return self.model.get("sources", {}).get(reading.source, {})

    def _expiry(self, reading):
        return reading.time + self._source(reading).get("ttl", inf)

    def _trust(self, reading):
        source = self._source(reading)
        level = self.pins.get((reading.source, reading.variable)) or (
            "trusted" if source.get("trusted", "reliability" not in source) else "discounted"
        )
        return {"trusted": 1, "discounted": source.get("reliability"), "ignored": 0}[level]

    def _standing(self, name, step):
        """Each source's reading in that step, oldest first."""
        latest = {each.source: each for each in self.readings if each.variable == name and self._is_by(each, step)}
        return sorted((each for each in latest.values() if self._stands(each, step)), key=lambda each: each.time)

    def _is_by(self, reading, step):
        return self.step_of(reading.time) <= step

    def _stands(self, reading, step):
        if not self.length:
            return self._expiry(reading) >= self.now
        is_held = self._source(reading).get("holds") and self._expiry(reading) >= min(
            self.now, (step + 1) * self.length
        )
        return is_held or self.step_of(reading.time) == step

    def _counted(self, name, step):
        return next((each for each in reversed(self._standing(name, step)) if self._trust(each)), None)

    def _made_in(self, name, step):
        reading = self._counted(name, step)
        return reading if reading and self.step_of(reading.time) == step else None

    def _last_total(self, name, step):
        for earlier in reversed(range(self.steps[0], step)):
            if reading := self._made_in(name, earlier):
                return (reading.value, step - earlier) if self._expiry(reading) >= step * self.length else None
        return None

    def _amount(self, name, step, value):
        if not self.variables[name].get("counter"):
            return value
        last = self._last_total(name, step)
        return (value - last[0]) / last[1] if last and value >= last[0] else None

    def _summary(self, entry, step):
        kind, over = kind_of(entry), entry.get("over", 1)
        subject, amounts, expiry, latest = entry[kind], [], inf, None
        for each in range(self.steps[0], step + 1):
            is_ignored = self._standing(subject, each) and not self._counted(subject, each)
            if kind != "baseline" and (is_ignored or expiry < each * self.length):
                amounts = []
            if each < step and (reading := self._made_in(subject, each)) and subject in self.known(each):
                amounts, expiry, latest = [*amounts, self.known(each)[subject]], self._expiry(reading), each
        if not amounts:
            return None
        if "steady" in entry and (len(amounts) < entry["steady"] or latest != step - 1):
            return None
        value = np.mean(amounts[:over])
        for amount in () if kind == "baseline" else amounts[over:]:
            value += (amount - value) / over
        return value

    def _known(self, step):
        known = {}
        for name in self.numbers:
            if kind_of(self.variables[name]):
                known[name] = self._summary(self.variables[name], step)
            elif reading := (self._made_in if self.variables[name].get("counter") else self._counted)(name, step):
                known[name] = self._amount(name, step, reading.value)
        return {name: value for name, value in known.items() if value is not None}

    def _read(self, cluster, step):
        return tuple(name for name in self.known(step) if name in cluster and not kind_of(self.variables[name]))
