"""A network compiled for reports on some of its variables, and the questions that it can answer."""

from array import array
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from struct import Struct
from typing import NamedTuple

import numpy as np

from stream.model.variable import Table
from stream.network.assembly import Assembly
from stream.network.factors import Factor, Factors, Input, Selection
from stream.network.kernel import ANSWERS, NO_INPUT, PADDING, PLAIN, TOTAL, answer
from stream.network.messages import Message, fold
from stream.network.native import entry_point, is_compiled
from stream.network.propagation import multiply, propagate
from stream.network.tree import Tree

MARGINAL, PREDICTION, WATCHED, EVIDENCE, JOINT = range(5)
"""The kinds of question. The last three are about no one variable."""


def is_cold() -> bool:
    """Whether the first answer will wait some seconds for numba to compile the kernels."""
    return not is_compiled(answer)


class Question(NamedTuple):
    steps: "array[int]"
    unpack: Callable[["array[float]"], tuple[float, ...]]
    """Takes the answers from the scratch space."""


class Program:
    """Shared by all PIRs. Each runs it on its own inputs, and on a memory that is only ever a cache."""

    __slots__ = ("assumed", "floats", "lacks", "questions", "run", "scratch", "time")

    def __init__(self, factors: Factors, selection: Selection, tree: Tree, watched: Collection[str]) -> None:
        assembly = Assembly(len(factors.inputs))
        ends = propagate(selection, tree, factors.sizes, assembly)
        marginals, predictions, assumed, evidence = _answers(factors, selection, ends, assembly)
        counts = {name: len(factors.variables[name].states) for name in marginals}
        self.questions = (
            {name: _question([step], counts[name]) for name, step in marginals.items()},
            {name: _question([step], counts[name]) for name, step in predictions.items()},
            {"": _question([marginals[name] for name in watched] or [evidence], sum(map(counts.__getitem__, watched)))},
            {"": _question([evidence], 1, TOTAL)},
            {place: _joint(factor, ends[factor][1], assembly) for place, factor in factors.joints.items()},
        )
        """By kind, and then by variable."""
        self.assumed = assumed
        """For each default, the step that answers with the weights of its states, leaving out its level's row."""
        self.lacks = sum(
            1 << factor.number for name, factor in factors.likelihoods.items() if selection.taps.get(name) is not factor
        )
        """The bits of the likelihoods that it cannot take."""
        self.floats = assembly.memory
        """The length of a memory."""
        answers = max([sum(counts.values()), *(factor.count for factor in factors.joints.values())])
        self.scratch = array("d", bytes(8 * (max(assembly.scratch, ANSWERS + 1 + answers) + PADDING)))
        steps, indices, constants = assembly.finish()
        self.time = int(steps["cost"].sum())
        """Nanoseconds to make every message afresh."""
        own = (steps, indices, constants, np.zeros(len(steps), np.uint32), self.scratch)
        run = entry_point(answer, *own, np.zeros(1), factors.initial, NO_INPUT, array("I"), PLAIN)
        self.run: Callable[[Table, array[float], int, array[int], int], bool] = partial(run, *own)
        """The kernel, given the memory, the inputs, the one that changed, a question's steps and the answers' form."""


def _answers(
    factors: Factors, selection: Selection, ends: Mapping[Factor, tuple[Message, Message]], assembly: Assembly
) -> tuple[dict[str, int], dict[str, int], dict[str, int], int]:
    """The steps that answer with marginals, with predictions, with defaults' weights, and with the total weight."""
    sizes = factors.sizes
    marginals, predictions, assumed = {}, {}, {}
    for name, tap in selection.taps.items():
        own, rest = ends[tap]
        read = partial(assembly.answer, states=factors.states[name], count=len(factors.variables[name].states))
        whole = multiply(own, rest, fold(own, rest, tap.scope, sizes), sizes, assembly) if tap.activity else rest
        marginals[name] = read(whole)
        predictions[name] = read(rest) if tap is factors.likelihoods[name] else marginals[name]
        if name in factors.rows:
            assumed[name] = read(ends[factors.rows[name]][1])
    # Any marginal has the total weight, and a watched one is wanted anyway.
    totals = [marginals[name] for name, tap in selection.taps.items() if tap in selection.watched]
    evidence = totals[0] if totals else assembly.answer(ends[selection.factors[-1]][1], np.zeros(1, np.intp), 1)
    return marginals, predictions, assumed, evidence


def _joint(factor: Input, message: Message, assembly: Assembly) -> Question:
    """The message into a factor, in the order of the factor's own values."""
    places = factor.positions.transpose([factor.scope.index(axis) for axis in message.scope]).ravel() - 1
    return _question([assembly.answer(message, places.astype(np.intp), factor.count)], factor.count)


def _question(steps: Sequence[int], count: int, start: int = ANSWERS) -> Question:
    return Question(array("I", steps), Struct(f"{8 * start}x{count}d").unpack_from)
