"""A model's network, shared by all its PIRs."""

from collections.abc import Collection, Sequence
from functools import cached_property

from stream.model.model import Model
from stream.network.factors import Factors
from stream.network.inference import Inference
from stream.network.planning import check_scopes, size_of
from stream.network.programs import Programs
from stream.network.relevance import Relevance
from stream.network.runner import Runner


class Network:
    """`factors` are the scopes of further factors, whose weights each PIR sets.

    For the last `joints` of them, a PIR can also ask what all else says of their variables together. Not for use by two
    threads at once.
    """

    def __init__(self, model: Model, factors: Sequence[tuple[str, ...]] = (), joints: int = 0) -> None:
        check_scopes(model, factors)
        self.factors = Factors(model, factors, joints)
        self.programs = Programs(model, self.factors)
        self.watched = self.programs.watched
        self.size = size_of(self.factors, self.programs.whole_tree)
        self._runner = Runner(self.programs, self.size.bytes_per_pir)

    def expect(self, variable: str) -> None:
        """A hint that it will be observed or asked about."""
        self.programs.expect(variable)

    def relevant(self, variable: str, observed: Collection[str]) -> Collection[str]:
        """The defaults that may move its probabilities, given reports on `observed`."""
        return self._relevance.defaults(variable, observed) if self.factors.ladders else ()

    def inference(self) -> Inference:
        """A PIR's start: no reports, every default at its first level, and the further factors all 1."""
        return Inference(self.programs, self._runner)

    @cached_property
    def _relevance(self) -> Relevance:
        return Relevance(self.factors)
