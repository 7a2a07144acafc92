"""A group's labels as decision diagrams, so that a belief is one weighted count.

A diagram is built along the justifications, as the label is, and holds in just the worlds that contain one of the
label's environments. It stays small in many cases where those could not be listed: thirty steps with two rules each
have 2**30 environments. Nothing here depends on weights, so PIRs share it.
"""

from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from itertools import accumulate

import numpy as np

from stream.atms.diagram import FALSE, LAYER_SHIFT, TRUE, Ints, build, prune
from stream.atms.errors import TooLargeError
from stream.atms.group import Block, Group
from stream.atms.resolution import Assumption, Doubt, Justifications, Resolution, Token

MAX_NODES = 2**22
_CAPACITIES = (2**12, 2**16, 2**19)
_NODES_PER_LAYER = 64
"""The nogoods of a group that is long, and not tangled, take no more."""
_FIRST_NODE = 2
"""The registers of a program are false, true, the justifications' nodes, and then whatever else it computes."""

Doubted = Mapping[str, int]
"""For each variable, the states that reports or defaults may rule out."""


def covers(wide: Doubted, narrow: Doubted) -> bool:
    return not any(states & ~wide.get(name, 0) for name, states in narrow.items())


class _Program:
    """Instructions for `build`."""

    def __init__(self, group: Group, justifications: Justifications) -> None:
        self.group = group
        self.rows: list[int] = []
        self.registers = _FIRST_NODE + justifications.nodes
        for assumption, node in justifications.assumptions.items():
            self.rows += (_FIRST_NODE + node, self.assumed(assumption), TRUE, FALSE)
        for consequent, antecedents in justifications.steps:
            holds = _FIRST_NODE + antecedents[0] if antecedents else TRUE
            for antecedent in antecedents[1:]:
                holds = self.both(holds, _FIRST_NODE + antecedent)
            self.rows += (_FIRST_NODE + consequent, holds, TRUE, _FIRST_NODE + consequent)

    def choose(self, test: int, then: int, otherwise: int) -> int:
        self.rows += (self.registers, test, then, otherwise)
        self.registers += 1
        return self.registers - 1

    def both(self, first: int, second: int) -> int:
        return self.choose(first, second, FALSE)

    def assumed(self, assumption: Assumption) -> int:
        layers = self.group.layers
        if isinstance(assumption, Token):
            # The first bit that is on names the pick, so no world has two.
            picked = FALSE
            for token in range(max(assumption.among, default=-1), -1, -1):
                picked = self.choose(
                    ~(layers[assumption.name] << LAYER_SHIFT | token), token in assumption.among, picked
                )
            return picked
        if isinstance(assumption, Doubt):
            return ~(layers[assumption.variable] << LAYER_SHIFT | assumption.state)
        return ~(layers[assumption] << LAYER_SHIFT)

    def support(self, ruled_out: list[int], consistent: int) -> list[int]:
        """For each state, the worlds that allow only it; then, for each, those that allow it."""
        allowed = [self.choose(node, FALSE, consistent) for node in ruled_out]
        before = list(accumulate(ruled_out, self.both, initial=TRUE))
        after = list(accumulate(reversed(ruled_out), self.both, initial=TRUE))[::-1]
        only = [self.both(own, self.both(before[state], after[state + 1])) for state, own in enumerate(allowed)]
        return only + allowed

    def run(self, outputs: list[int], limit: int) -> tuple[Ints, Ints]:
        program = np.array(self.rows, np.int64).reshape(-1, 4)
        depth = len(self.group.layers) + sum(self.group.size.values())
        for capacity in (*_CAPACITIES, limit):
            registers = np.zeros(self.registers, np.int64)
            registers[TRUE] = TRUE
            if len(nodes := build(program, registers, depth, capacity)):
                roots = registers[outputs]
                return prune(nodes, roots), roots
        raise TooLargeError(f"decision diagrams of over {limit:,} nodes")


class Theory:
    """The diagrams that serve every PIR whose doubts are among `doubted`."""

    def __init__(self, group: Group, doubted: Doubted, limit: int) -> None:
        self.doubted = doubted
        justifications = Justifications()
        whole = Resolution(justifications, group, group.rules, doubted)
        ruled_out = {
            name: [_FIRST_NODE + whole.ruled_out(name, state) for state in range(group.size[name])]
            for name in group.variables
        }
        blocks = [Resolution(justifications, group, block.rules, self._in(group, block)) for block in group.blocks]

        program = _Program(group, justifications)
        consistent = program.choose(_FIRST_NODE + whole.nogood, FALSE, TRUE)
        outputs = [[_FIRST_NODE + whole.nogood], [consistent]]
        outputs += [[program.choose(_FIRST_NODE + block.nogood, FALSE, TRUE)] for block in blocks]
        for name in group.names:
            if name in ruled_out:
                outputs.append(program.support(ruled_out[name], consistent))
            else:
                picks = [program.assumed(Token(name, frozenset([token]))) for token in range(group.size[name])]
                outputs.append(2 * [program.both(pick, consistent) for pick in picks])

        self.nodes, roots = program.run([register for output in outputs for register in output], limit)
        self.memo = np.zeros((len(self.nodes), 2))
        self._turns = 0
        self.nogood, self.consistent, *rest = np.split(roots, list(accumulate(map(len, outputs[:-1]))))
        self.blocks = rest[: len(blocks)]
        self.support = dict(zip(group.names, rest[len(blocks) :], strict=True))

    def turns(self, count: int) -> int:
        """The first of so many turns with `memo` that nobody has had."""
        self._turns += count
        return self._turns - count + 1

    def _in(self, group: Group, block: Block) -> Doubted:
        return group.all_states(block.scope) | {
            name: self.doubted[name] for name in block.inner if name in self.doubted
        }


class Theories:
    """Finds a theory for each PIR of a group, and keeps the latest.

    One theory serves all, unless the group is so long that it would be too large.
    Fewer doubts never make a theory larger, so whether one is found depends only on the doubts asked for.
    """

    def __init__(self, group: Group, by_default: Doubted) -> None:
        self._group = group
        self._by_default = by_default
        self._refused: deque[tuple[Doubted, str]] = deque(maxlen=32)
        try:
            self.first = Theory(group, group.all_states(group.variables), MAX_NODES)
        except TooLargeError:
            if _is_tangled(group):
                raise
            self.first = self._compile(by_default)
        self.latest = self.first

    def covering(self, doubted: Doubted) -> Theory:
        if not covers(self.latest.doubted, doubted):
            self._check(doubted)
            needed, wider = _union(self._by_default, doubted), _union(self.latest.doubted, doubted)
            if wider != needed:
                with suppress(TooLargeError):
                    self.latest = self._compile(wider)
                    return self.latest
            self.latest = self._compile(needed)
        return self.latest

    def _check(self, doubted: Doubted) -> None:
        for refused, cause in self._refused:
            if covers(_union(self._by_default, doubted), refused):
                raise TooLargeError(cause)

    def _compile(self, doubted: Doubted) -> Theory:
        self._check(doubted)
        try:
            return Theory(self._group, doubted, MAX_NODES)
        except TooLargeError as error:
            self._refused.append((doubted, str(error)))
            raise


def _is_tangled(group: Group) -> bool:
    """Whether its diagrams would explode as reports come. Raises TooLargeError if its nogoods alone do."""
    justifications = Justifications()
    whole = Resolution(justifications, group, group.rules, group.all_states(group.variables))
    nogoods, _ = _Program(group, justifications).run([_FIRST_NODE + whole.nogood], MAX_NODES)
    return len(nogoods) > _NODES_PER_LAYER * len(group.layers)


def _union(first: Doubted, second: Doubted) -> Doubted:
    return {**first, **{name: states | first.get(name, 0) for name, states in second.items() if states}}
