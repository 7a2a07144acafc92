"""The fitted network, and what its sensors made of one another in history."""

from collections.abc import Iterator, Sequence

import numpy as np

from stream.assess.health import contrast
from stream.learn.bins import Codes, Numbers
from stream.learn.columns import Column
from stream.learn.structure import Link
from stream.learn.tables import count, diluted, estimate, softmax
from stream.model import Variable


class Classifier:
    """Each sensor's table here has the label's axis first, even if the label makes no difference to it."""

    def __init__(self, label: Column, sensors: Sequence[Column], links: Sequence[Link]) -> None:
        self._label, self._links = label, links
        self._families = [
            [sensor] if link.partner is None else [sensors[link.partner], sensor]
            for sensor, link in zip(sensors, links, strict=True)
        ]
        self._prior = estimate(count([label]))
        self._tables = [
            diluted(count([label, *family]), link.doubt) for family, link in zip(self._families, links, strict=True)
        ]

    def variables(self) -> list[Variable]:
        label = self._label
        variables = [Variable(label.name, label.states, table=self._prior)]
        for (*partners, sensor), link, table in zip(self._families, self._links, self._tables, strict=True):
            parents = tuple(each.name for each in ([label, *partners] if link.doubt < 1 else partners))
            variables.append(
                Variable(sensor.name, sensor.states, parents, table if link.doubt < 1 else table[0], sensor.bins)
            )
        return variables

    def response(self, sensor: int) -> float:
        """How much a change of the label moves the sensor, from 0 to 1."""
        return contrast(self._tables[sensor], 0)

    def predictions(self, rows: Codes) -> Iterator[Numbers]:
        """For each sensor in turn, its probabilities given the others: a row per state and a column per reading."""
        everything = np.log(self._prior)[:, None] + sum(self._logs(each, rows) for each in range(len(self._links)))
        for index, (*_, sensor) in enumerate(self._families):
            touched = [each for each, family in enumerate(self._families) if sensor in family]
            rest = everything - sum(self._logs(each, rows) for each in touched)
            logs = [
                np.logaddexp.reduce(rest + sum(self._logs(each, rows, index, state) for each in touched))
                for state in range(len(sensor.states))
            ]
            yield softmax(np.array(logs))

    def _logs(self, index: int, rows: Codes, supposed: int | None = None, state: int = 0) -> Numbers:
        """One table's log probability by class and row, were the `supposed` sensor in that state; 0 if incomplete."""
        column = None if supposed is None else self._families[supposed][-1]
        codes = [np.full(len(rows), state) if each is column else each.codes[rows] for each in self._families[index]]
        return np.asarray(np.log(self._tables[index])[:, *codes] * (np.min(codes, axis=0) >= 0))
