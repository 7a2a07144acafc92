"""Passing what is known from one slice to the next, or across any number of slices that have the same evidence.

A message is the logarithm of a weight for each joint state of the interface, of which the greatest is 0. Logarithms,
because a state that a year of reports has made all but impossible must still be there when a sure report names it.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from math import inf

import numpy as np

from stream.model.variable import Table
from stream.network.network import Network
from stream.network.slices import FIRST, IN_FIRST, IN_LATER, Slices

Message = Sequence[float]
Evidence = Mapping[str, tuple[tuple[float, ...], ...]]
"""By variable, the likelihoods that count in a slice."""

_CACHED_BYTES = 32 << 20
_UNDERFLOW = 1e-250


class Transition:
    """Shared by all PIRs: it keeps nothing of theirs between calls."""

    def __init__(
        self, slices: Slices, rules: Sequence[tuple[tuple[str, ...], Sequence[float]]], in_logs: Collection[str]
    ) -> None:
        """`rules` are the scope and the log weights of each factor that rules put on every slice.

        The evidence on the variables `in_logs` is one likelihood, in logarithms.
        """
        self._in_logs = in_logs
        self._shape = slices.shape
        self.flat: Message = (0.0,) * (slices.shape[0] * slices.shape[1])
        self.network = Network(slices.transition, [*(scope for scope, _ in rules), *slices.scopes], joints=2)
        self.network.expect(FIRST)
        self._inference = self.network.inference()
        self._before, self._after = len(rules), len(rules) + 1
        for place, (_, weights) in enumerate(rules):
            self._inference.weigh(place, weights)
        self._evidence: Evidence = {}
        self._is_first: bool | None = None
        room = _CACHED_BYTES // (8 * 24 * len(self.flat) * slices.shape[1])
        self._powers = lru_cache(maxsize=max(1, min(room, 256)))(self._first_power)

    def forward(self, before: Message | None, evidence: Evidence, count: int = 1) -> Message:
        """The message into the slice after `count` slices with this evidence. The very first has None before it."""
        if before is None:
            before, count = _scaled(self._through(self._before, self.flat, self._after, evidence, True)), count - 1
        return self._across(self._before, before, self._after, evidence, count)

    def backward(self, after: Message, evidence: Evidence, count: int = 1) -> Message:
        """What these slices and all that follow say of the one before them."""
        return self._across(self._after, after, self._before, evidence, count)

    def weights_before(self, after: Message, evidence: Evidence, is_first: bool) -> Message:
        """The same for one slice, and not scaled, so that those for different evidence can be compared."""
        return self._through(self._after, after, self._before, evidence, is_first)

    def _across(self, into: int, message: Message, out: int, evidence: Evidence, count: int) -> Message:
        if count <= self._shape[1]:  # working out the matrix would cost more
            for _ in range(count):
                message = _scaled(self._through(into, message, out, evidence, False))
            return message
        powers = self._powers(tuple(sorted(evidence.items())))
        while len(powers) < count.bit_length():
            powers.append(_less_greatest(_log_product(powers[-1], powers[-1])))
        rows = np.reshape(message, (self._shape[0], 1, self._shape[1]))
        for bit, power in enumerate(powers):
            if count >> bit & 1:
                rows = _log_product(rows, power if into == self._before else power.transpose(0, 2, 1))
        return _scaled(rows.ravel().tolist())

    def _first_power(self, evidence: tuple[tuple[str, tuple[tuple[float, ...], ...]], ...]) -> list[Table]:
        """The matrix of one slice, for each state of the fixed variables. Its powers of 2 are added as needed."""
        fixed, linked = self._shape
        starts = ([0.0 if other == state else -inf for other in range(linked)] * fixed for state in range(linked))
        rows = [self._through(self._before, start, self._after, dict(evidence), False) for start in starts]
        return [np.reshape(rows, (linked, fixed, linked)).transpose(1, 0, 2)]

    def _through(self, into: int, message: Message, out: int, evidence: Evidence, is_first: bool) -> Message:
        inference, old = self._inference, self._evidence
        if is_first is not self._is_first:
            inference.observe(FIRST, IN_FIRST if is_first else IN_LATER)
        for name in old:
            if name not in evidence:
                inference.observe(name, None)
        for name, likelihoods in evidence.items():
            if name in self._in_logs:
                inference.observe_log(name, likelihoods[0])
            elif len(likelihoods) > 1:
                with np.errstate(divide="ignore"):
                    inference.observe_log(name, np.log(likelihoods).sum(axis=0).tolist())
            elif old.get(name) != likelihoods:
                inference.observe(name, likelihoods[0])
        self._evidence, self._is_first = evidence, is_first
        inference.weigh(into, message)
        return inference.log_weights_into(out) or (-inf,) * len(message)


def _scaled(message: Message) -> Message:
    top = max(message)
    return [weight - top for weight in message] if top > -inf else message


def _less_greatest(logs: Table) -> Table:
    return logs - _greatest(logs, None)


def _greatest(logs: Table, axis: int | None) -> Table:
    return np.asarray(np.maximum(logs.max(axis=axis, keepdims=True), -1e300))


def _log_product(left: Table, right: Table) -> Table:
    """A batch of matrix products in logarithms. Entries that the plain product loses to underflow are summed again."""
    rows, columns = _greatest(left, 2), _greatest(right, 1)
    plain = np.exp(left - rows) @ np.exp(right - columns)
    product: Table = np.log(np.maximum(plain, _UNDERFLOW)) + rows + columns
    if (lost := plain <= _UNDERFLOW).any():
        product[lost] = -inf
        lost &= np.isfinite(left).astype(np.float32) @ np.isfinite(right).astype(np.float32) > 0
        for batch, row in np.argwhere(lost.any(axis=2)):
            terms = left[batch, row, :, None] + right[batch][:, lost[batch, row]]
            product[batch, row, lost[batch, row]] = np.logaddexp.reduce(terms, axis=0)
    return product
