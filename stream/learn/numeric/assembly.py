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

_FEW_SIGNS = 5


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
        for name, band, own in zip(self._rows.names, self._short_of_the_events(), distances, strict=True):
            if limit := deviation(own):
                checks[name] = {"deviation": limit}
                if name in leaned_on and band != [None, None]:
                    checks[name]["judged_within"] = band
        return checks

    def _short_of_the_events(self) -> list[list[float | None]]:
        """Each number's band. Further from the usual state than another takes it, a reading may be the worst event yet.

        A state that leaves it within its usual range takes it nowhere. One that many sensors show can spare it.
        """
        states = self._rows.label.codes
        readings = pd.DataFrame(self._rows.values.T)
        levels = readings[states >= 0].groupby(states[states >= 0]).median()
        usual = readings[states == np.bincount(states[states >= 0]).argmax()]
        is_moved = (levels < usual.quantile(0.05)) | (levels > usual.quantile(0.95))
        is_lonely = is_moved.sum(axis=1) <= _FEW_SIGNS

        def edge(number: int, state: int) -> float | None:
            return float(f"{levels[number][state]:.6g}") if is_moved[number][state] and is_lonely[state] else None

        ranked = [levels[number].dropna().sort_values().index.tolist() for number in levels.columns.tolist()]
        return [
            [edge(number, own[0]), edge(number, own[-1])] if own else [None, None] for number, own in enumerate(ranked)
        ]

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
