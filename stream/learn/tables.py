"""Conditional probability tables from counts."""

from collections.abc import Sequence
from math import prod

import numpy as np

from stream.learn.bins import Codes, Numbers
from stream.learn.columns import ALL, Column
from stream.model.variable import Table


def count(family: Sequence[Column], rows: Codes | slice = ALL) -> Table:
    """One axis per column, over the rows in which none of them is missing. Rows weigh as the first column says."""
    shape = [len(column.states) for column in family]
    codes = np.array([column.codes[rows] for column in family])
    complete = (codes >= 0).all(axis=0)
    cells = np.ravel_multi_index(tuple(codes[:, complete]), shape)
    weights = None if family[0].weights is None else family[0].weights[rows][complete]
    return np.bincount(cells, weights, minlength=prod(shape)).reshape(shape).astype(float)


def estimate(counts: Table) -> Table:
    """Each row leans, by as much as a few readings, on the row for one parent fewer. So none has a zero."""
    size = counts.shape[-1]
    table = np.full(size, 1 / size)
    for parents in range(counts.ndim):
        pooled = counts.sum(axis=tuple(range(parents, counts.ndim - 1)))
        table = (pooled + size * np.expand_dims(table, -2 if parents else ())) / (pooled.sum(-1, keepdims=True) + size)
    return table


def diluted(counts: Table, doubt: float) -> Table:
    """The table, with that share of each row replaced by what it would be whatever the first parent's state."""
    return (1 - doubt) * estimate(counts) + doubt * estimate(counts.sum(axis=0))


def softmax(logits: Numbers) -> Numbers:
    """Down each column."""
    weights = np.exp(logits - logits.max(axis=0))
    return np.asarray(weights / weights.sum(axis=0))
