"""Nogoods that come from the zeros in the network's tables, of which the ATMS knows nothing."""

from collections.abc import Collection, Sequence
from itertools import compress
from math import inf
from typing import NamedTuple

from stream.assess import IGNORED, TRUSTED, Channel, Key, Supposition, minimal_nogoods
from stream.explain.environments import claim_of
from stream.explain.inquiry import ALLOWANCE, Allowance, Inquiry
from stream.explain.types import Nogood
from stream.messages.rejection import Rejection
from stream.model import OWN, Level

_MOST = 32
_QUERIES_PER_NOGOOD = 40


class _Firm(NamedTuple):
    """What some channels rule out alike, or with none what a default does at its first level."""

    variable: str
    states: list[str]
    channels: Sequence[Channel]

    @property
    def key(self) -> Key:
        """The one that stands for them all."""
        return self.channels[0].key if self.channels else (None, self.variable)


class _Search:
    def __init__(self, inquiry: Inquiry, claims: Sequence[_Firm]) -> None:
        self._beliefs = inquiry.pir.beliefs
        self._claims = claims
        self._held: set[int] = set()
        self._allowance = Allowance(2)  # Generous, since what was found is lost when it runs out.
        self._inquiry = inquiry

    def nogoods(self) -> list[frozenset[int]]:
        most = int(ALLOWANCE / _QUERIES_PER_NOGOOD / self._cost(len(self._claims) / 2))
        none_held: dict[Key, int | Level] = {claim.key: OWN for claim in self._claims}
        none_held |= {channel.key: IGNORED for claim in self._claims for channel in claim.channels}
        with self._beliefs.supposing(none_held):
            found = minimal_nogoods(range(len(self._claims)), self._is_possible, most := min(max(most, 1), _MOST))
            if len(found) == most:
                self._inquiry.cut_short.append(f"The search for reports that the tables forbid stopped at {most} sets.")
            return [nogood for nogood in found if not self._is_logical(nogood)]

    def _is_logical(self, nogood: Collection[int]) -> bool:
        groups = (self._inquiry.pir.group(self._claims[index].variable) for index in nogood)
        with self._beliefs.supposing(self._holding(nogood)):
            return any(self._beliefs.log_consistency(group) == -inf for group in groups)

    def _is_possible(self, kept: Collection[int]) -> bool:
        changes, self._held = len(self._held.symmetric_difference(kept)), set(kept)
        if not self._allowance.spend(self._cost(changes)):
            raise Rejection("too-large", "the search took too long")
        with self._beliefs.supposing(self._holding(kept)):
            return self._beliefs.log_network_weight() > -inf

    def _holding(self, kept: Collection[int]) -> Supposition:
        """Trusted is a channel's first level, as held is a default's."""
        return {self._claims[index].key: TRUSTED for index in kept}

    def _cost(self, changes: float) -> float:
        return self._inquiry.query_cost + 8 * changes


def impossibilities(inquiry: Inquiry) -> list[Nogood]:
    """The minimal sets of reports and defaults that would have probability 0, were each taken at its word."""
    model = inquiry.model
    alike: dict[tuple[str, ...], list[Channel]] = {}
    for channel in reversed(inquiry.counting):
        if 0 in (likelihood := channel.likelihood):
            alike.setdefault((channel.variable, *compress(channel.address.variable.states, likelihood)), []).append(
                channel
            )
    claims = [_Firm(variable, states, channels) for (variable, *states), channels in alike.items()]
    for name, ladder in model.defaults.items():
        if name in model.network and 0 in (row := ladder[0].row or ()):
            claims.append(_Firm(name, [*compress(model.names[name].states, row)], ()))
    if not claims or not model.network:
        return []
    try:
        nogoods = sorted(map(sorted, _Search(inquiry, claims).nogoods()), key=len)
    except Rejection:
        inquiry.cut_short.append("The search for reports that the tables forbid was too large to finish.")
        return []
    return [{"by": "tables", "assumptions": [claim_of(*claims[index]) for index in nogood]} for nogood in nogoods]
