"""A network's compiled programs, and when they are compiled.

There are two. The fitted one takes reports on just the variables that are expected, which is what makes it quick. The
general one takes anything, and stands in whenever the fitted one will not do and may not yet be refitted: after the
first few times, refitting must be paid for by as much time lost on the general program.
"""

from collections.abc import Collection
from contextlib import suppress
from functools import cached_property

from stream.model.model import Model
from stream.network.factors import Factors
from stream.network.kernel import TIME
from stream.network.planning import MAX_ENTRIES, first_trees, search, whole_tree
from stream.network.program import Program
from stream.network.timing import DETOUR_TIME, compile_time
from stream.network.tree import Hopeless

FREE_REFITS = 3


class Programs:
    def __init__(self, model: Model, factors: Factors) -> None:
        self.factors = factors
        self.watched = tuple(name for name in model.watch if name in model.network)
        checked = [alert.variable for alert in model.alerts] + [check.variable for check in model.constraints]
        self._asked = model.network.keys() & {*self.watched, *checked}
        """The variables that are asked about after every report."""
        self._expected: set[str] = set()
        self.whole = factors.select(model.network, self._asked)
        self.whole_tree = whole_tree(factors, self.whole, model.place)
        self.fitted: Program | None = None
        self.fits = 0
        """How many times a program has been fitted."""
        self._time_lost = 0.0
        """On the general program, since the last fit."""
        self._fit_time = compile_time(len(self.whole.factors), self.whole_tree.entries(factors.sizes))

    def expect(self, variable: str) -> None:
        if variable in self.factors.variables:
            self._expected.add(variable)

    def may_refit(self, observed: int, asked: str | None) -> bool:
        if self.fitted is None or self._time_lost >= self._fit_time:
            return True
        # What nobody expects is most likely a passing question, and is dropped again at the next fit.
        return self.fits <= FREE_REFITS and self._needed(observed, asked) <= self._expected

    def refit(self, observed: int, asked: str | None) -> Program:
        """Fit a program to the likelihoods with these bits, this variable and the expected ones."""
        self.fitted = None  # Let the old one go first.
        self.fitted = self._fit(self._needed(observed, asked) | self._expected)
        self.fits, self._time_lost = self.fits + 1, 0.0
        return self.fitted

    def detour(self) -> Program:
        """The general program. Its last run is counted as time lost."""
        self._time_lost += DETOUR_TIME + self._general.scratch[TIME]
        return self._general

    @cached_property
    def _general(self) -> Program:
        tree = search([self.whole_tree], self.whole, self.factors.sizes)
        return Program(self.factors, self.whole, tree, self.watched)

    def _needed(self, observed: int, asked: str | None) -> set[str]:
        needed = {name for name, factor in self.factors.likelihoods.items() if observed >> factor.number & 1}
        return needed if asked is None else needed | {asked}

    def _fit(self, observed: Collection[str]) -> Program:
        selection, sizes = self.factors.select(observed, self._asked), self.factors.sizes
        with suppress(Hopeless):
            tree = search(first_trees(selection, sizes), selection, sizes)
            if tree.entries(sizes) <= MAX_ENTRIES:
                return Program(self.factors, selection, tree, self.watched)
        return self._general
