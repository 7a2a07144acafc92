"""The chosen design, fitted to all of history, as a model's variables and settings."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from stream.assess.health import blamable
from stream.learn.bins import Numbers
from stream.learn.calibrate import deviation, distances_from, seldom_passed
from stream.learn.learned import Namer, Noise, numbered
from stream.learn.numeric.design import Layout
from stream.learn.numeric.estimation import resolutions_of
from stream.learn.numeric.rows import Rows
from stream.learn.numeric.search import Choice
from stream.learn.numeric.states import Chain
from stream.learn.tables import count, diluted
from stream.model.settings import Limits
from stream.model.variable import Table, Then, Variable


class Assembly:
    def __init__(self, choice: Choice, rows: Rows, counters: Collection[str], taken: Collection[str]) -> None:
        """`taken` are the names of history's columns."""
        self._choice, self._rows, self._new_name = choice, rows, Namer(taken)
        self._design = design = choice.trial.design
        self._layout = layout = Layout(rows, design.structure)
        self._has_steps = bool(np.isfinite(rows.waits).any())
        moments = layout.moments(np.ones(len(rows), bool))
        covariances = moments.covariances(design.pooling, design.shrinkage, resolutions_of(rows.values))
        sds = np.sqrt(np.einsum("kii->ki", covariances))

        label, *hidden = self._label_and_stage()
        modes = [self._hidden(self._new_name("mode"), numbered(layout.modes.size), layout.modes)] * (
            layout.modes.size > 1
        )
        self._parents = parents = [*(hidden or [label]), *modes]
        numbers = layout.variables(parents, moments.means, sds, counters, self._new_name)
        self.variables = [label, *hidden, *modes, *numbers, *self._switches()]

        correlations = covariances / sds[:, :, None] / sds[:, None, :]
        weight, level_weight, _ = choice.weights
        settings = {
            "tails": design.tails,
            "weight": float(f"{weight:.2g}"),
            "level_weight": float(f"{level_weight:.2g}"),
        }
        self.noise = Noise(
            [each.name for each in numbers],
            [] if design.pooling == 1 else parents,
            correlations[0] if design.pooling == 1 else self._by_parents(correlations),
            {key: value for key, value in settings.items() if value},
        )
        self._priors = choice.trial.priors(choice.weights)

    def limits(self) -> dict[str, float]:
        """Those past which a reading is surprising, as few of the held-out rows were."""
        trial, usual = self._choice.trial, Limits()
        limits = {"deviation": seldom_passed(trial.distances(self._priors, by_level=False), usual.deviation, 1.5)}
        if sample := trial.folds.layout.rows.switches:
            distances = []
            for sensor, doubt in zip(sample, self._choice.weights.doubts, strict=True):
                predicted = diluted(count([trial.folds.layout.cases, sensor]), doubt).T @ self._priors
                distances.append(distances_from(predicted, sensor.codes))
            limits["distance"] = seldom_passed(np.array(distances), usual.distance)
        return limits

    def checks(self, leaned_on: Collection[str]) -> dict[str, dict[str, object]]:
        """Each number's limits on how far it may stay from what the others imply."""
        if not blamable(len(self._rows.names)):
            return {}
        checks: dict[str, dict[str, object]] = {}
        distances = self._choice.trial.distances(self._priors, by_level=True)
        for name, values, own in zip(self._rows.names, self._rows.values, distances, strict=True):
            if limit := deviation(own):
                checks[name] = {"deviation": limit}
                if name in leaned_on and (band := self._short_of_the_events(values)) != [None, None]:
                    checks[name]["judged_within"] = band
        return checks

    def _short_of_the_events(self, values: Numbers) -> list[float | None]:
        """Further from the usual state than another state takes it, a reading may be the worst event yet.

        A state that leaves it within its usual range does not take it anywhere.
        """
        known = ~np.isnan(values) & (self._rows.label.codes >= 0)
        values, states = values[known], self._rows.label.codes[known]
        levels = pd.Series(values).groupby(states).median()
        low, high = np.quantile(values[states == np.bincount(states).argmax()], [0.05, 0.95])
        lowest, highest = (float(f"{each:.6g}") for each in (levels.min(), levels.max()))
        return [lowest if levels.min() < low else None, highest if levels.max() > high else None]

    def _label_and_stage(self) -> list[Variable]:
        """The label is itself the hidden variable, unless it has stages or the model is often wrong about it."""
        label, layout, confusion = self._rows.label, self._layout, self._choice.confusion
        if confusion is None and layout.stages.size == len(label.states):
            return [self._hidden(label.name, label.states, layout.stages)]
        owners = layout.owners.tolist()
        states = [
            label.states[owner] + (f" part {place - owners.index(owner) + 1}" if owners.count(owner) > 1 else "")
            for place, owner in enumerate(owners)
        ]
        stage = self._hidden(
            self._new_name(f"{label.name} stage"),
            states if len({*states}) == len(states) else numbered(len(states)),
            layout.stages,
        )
        table = (np.eye(len(label.states)) if confusion is None else confusion)[owners]
        return [Variable(label.name, label.states, (stage.name,), table), stage]

    def _hidden(self, name: str, states: Sequence[str], chain: Chain) -> Variable:
        return Variable(
            name, tuple(states), table=chain.first, then=Then((name,), chain.then) if self._has_steps else None
        )

    def _switches(self) -> list[Variable]:
        variables, parents = [], tuple(each.name for each in self._parents)
        for sensor, doubt in zip(self._rows.switches, self._choice.weights.doubts, strict=True):
            table = diluted(count([self._layout.cases, sensor]), doubt)
            own, table = (parents, self._by_parents(table)) if doubt < 1 else ((), table[0])
            variables.append(Variable(sensor.name, sensor.states, own, table, sensor.bins))
        return variables

    def _by_parents(self, by_case: Numbers) -> Table:
        return by_case.reshape(*(len(each.states) for each in self._parents), *by_case.shape[1:])
