"""A random model with steps and a cluster of numbers, and its answers by summing over every path of states."""

import json
from itertools import permutations, product
from math import factorial, log2

import numpy as np

from stream.assess import Assessor
from stream.model import parse_model

NUMBERS = ("x0", "x1", "x2")
STEPS, REWIND, OVER, TAILS, WEIGHT, LEVEL_WEIGHT = 5, 2, 2, 5, 0.6, 0.2
OLDEST = STEPS - 1 - REWIND


def shapley(players, value):
    """By its definition."""
    shares, known = dict.fromkeys(players, 0.0), {}
    for order in permutations(players):
        sets = [frozenset(order[:count]) for count in range(len(order) + 1)]
        known |= {each: value(each) for each in sets if each not in known}
        for player, before, after in zip(order, sets, sets[1:], strict=False):
            shares[player] += (known[after] - known[before]) / factorial(len(players))
    return shares


def log_odds(probabilities, state):
    return log2(probabilities[state] / np.delete(probabilities, state).sum())


class Engine:
    """Each number is its mean, plus half its average, plus correlated noise. A knock is only reported if heard."""

    def __init__(self, seed):
        random = np.random.default_rng(seed)
        self.states = ["s0", "s1", "s2"]
        self.first, self.then = random.dirichlet([2] * 3), random.dirichlet([1] * 3, 3)
        self.knocks = random.uniform(0.1, 0.9, 3)
        self.means, self.usual = random.normal(size=(2, 3, 3))
        self.noise = 0.6 * np.eye(3) + 0.4
        self.readings = [
            {name: round(random.normal(0, 2), 2) for name in NUMBERS if random.random() < 0.8 or step == OLDEST}
            for step in range(STEPS)
        ]
        self.readings[0]["x0"] = self.readings[-1]["x0"] = 1.0
        self.knocked = OLDEST + int(random.integers(2))

    def assessor(self):
        def by_state(values):
            return dict(zip(self.states, np.asarray(values).tolist(), strict=True))

        then = {"previous": ["Wear"], "table": by_state(self.then)}
        knocks = by_state([[each, 1 - each] for each in self.knocks])
        variables = {
            "Wear": {"states": self.states, "table": self.first.tolist(), "then": then},
            "Knock": {"states": ["yes", "no"], "parents": ["Wear"], "table": knocks, "otherwise": "no"},
        }
        for place, name in enumerate(NUMBERS):
            usual, mean, average = by_state(self.usual[:, place]), by_state(self.means[:, place]), f"{name} lately"
            variables[average] = {"average": name, "over": OVER, "parents": ["Wear"], "mean": usual, "sd": 2}
            variables[name] = {"parents": ["Wear", average], "mean": mean, "slopes": {average: 0.5}, "sd": 1}
        noise = {"of": NUMBERS, "correlations": [[0.4], [0.4, 0.4]], "tails": TAILS}
        noise |= {"weight": WEIGHT, "level_weight": LEVEL_WEIGHT}
        model = {"step": "1m", "rewind": f"{REWIND}m", "watch": ["Wear"], "variables": variables, "noise": [noise]}
        assessor = Assessor(parse_model(json.dumps(model)))
        for step, readings in enumerate(self.readings):
            knock = {"Knock": "yes"} if step == self.knocked else {}
            if readings or knock:
                assessor.post({"time": 1.8e9 + 60 * step, "readings": readings | knock})
        return assessor

    def averages(self, step, names=NUMBERS):
        found = {}
        for name in names:
            for count, value in enumerate([each[name] for each in self.readings[:step] if name in each], 1):
                found[name] = (old := found.get(name, 0)) + (value - old) / min(count, OVER)
        return found

    def moments(self, state, averages):
        """The numbers' means and covariances, where an average that is not known adds its own variance."""
        given = np.array([averages.get(name, self.usual[state, place]) for place, name in enumerate(NUMBERS)])
        return self.means[state] + given / 2, self.noise + np.diag([float(name not in averages) for name in NUMBERS])

    def _density(self, state, readings, averages):
        read, (means, covariances) = [NUMBERS.index(name) for name in readings], self.moments(state, averages)
        off = np.array([*readings.values()]) - means[read]
        return (1 + off @ np.linalg.solve(covariances[np.ix_(read, read)], off) / TAILS) ** (-(TAILS + len(read)) / 2)

    def _likelihood(self, step, state, known):
        if step < OLDEST:
            known = {*NUMBERS, "silence"} if "older" in known else set()
        names = [name for name in NUMBERS if name in known]
        readings = {name: value for name, value in self.readings[step].items() if name in names}
        weight = self._density(state, readings, self.averages(step, names)) ** WEIGHT
        weight *= self._density(state, readings, {}) ** LEVEL_WEIGHT
        if step == self.knocked:
            return weight * self.knocks[state] ** ("Knock" in known)
        return weight * (1 - self.knocks[state]) ** ("silence" in known and step < STEPS - 1)

    def probabilities(self, known):
        likelihoods = [[self._likelihood(step, state, known) for state in range(3)] for step in range(STEPS)]
        weights = np.zeros(3)
        for path in product(range(3), repeat=STEPS):
            moves = self.first[path[0]] * self.then[path[:-1], path[1:]].prod()
            weights[path[-1]] += moves * np.prod([likelihoods[step][state] for step, state in enumerate(path)])
        return weights / weights.sum()
