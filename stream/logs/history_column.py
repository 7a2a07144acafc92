"""One column of history. Whether it is numeric or text is decided once all its rows have been read."""

import logging
import unicodedata
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stream.logs.cells import Value, spelled
from stream.logs.options import LogError
from stream.messages.quality import NO_READING
from stream.messages.spelling import fold
from stream.model.variable import Variable

logger = logging.getLogger(__name__)


class Placed(NamedTuple):
    cells: "NDArray[np.float64] | pd.Categorical[str]"
    withdrawn: NDArray[np.bool_]
    """The rows in which the sensor said that it had no reading."""
    errors: list[str]
    """The words that were found among its numbers, commonest first."""


class HistoryColumn:
    def __init__(self) -> None:
        self._rows: list[NDArray[np.int64]] = []
        self._numbers: list[NDArray[np.float64]] = []
        self._word_rows: list[NDArray[np.int64]] = [np.empty(0, np.int64)]
        self._word_codes: list[NDArray[np.int64]] = [np.empty(0, np.int64)]
        self._words: dict[str, int] = {}

    def add(self, rows: NDArray[np.int64], values: Sequence[Value]) -> None:
        if str in set(map(type, values)):
            words = self._words
            codes = np.array([words.setdefault(cell, len(words)) if isinstance(cell, str) else -1 for cell in values])
            self._word_rows.append(rows[codes >= 0])
            self._word_codes.append(codes[codes >= 0])
            values = [None if isinstance(cell, str) else cell for cell in values]
        self._rows.append(rows)
        self._numbers.append(np.array(values, np.float64))

    def exactly(self) -> "pd.Categorical[str]":
        """A column that has text in every row, as it was written."""
        return pd.Categorical.from_codes(np.concatenate(self._word_codes), pd.Index(list(self._words)))

    def placed(
        self, name: str, places: NDArray[np.intp], length: int, is_label: bool, variable: Variable | None
    ) -> Placed:
        """The finished column, with input row n at `places[n]`. If two rows share a place, the later is kept."""
        numbers, codes = self._by_place(places, length)
        withdrawn = _not_measured(numbers, variable)
        withdrawn |= np.array([*(_means_no_reading(word, variable) for word in self._words), False])[codes]
        numbers[withdrawn], codes[withdrawn] = np.nan, -1
        counts = np.bincount(codes[codes >= 0], minlength=len(self._words))
        if not counts.any():
            return Placed(numbers, withdrawn, [])
        known, written = ~np.isnan(numbers), list(self._words)
        distinct = np.unique(numbers[known])
        words = [written[code] for code in np.argsort(-counts, kind="stable") if counts[code]]
        # A mixed column is numeric if its numbers are many or varied: its words are then error messages, such as
        # "I/O Timeout". Otherwise, and always for the label, the numbers are names of states.
        has_state = variable and any(variable.spelling.index(word) is not None for word in words)
        if not is_label and not has_state and (len(distinct) > 20 or known.sum() > 4 * counts.sum()):
            logger.warning(
                "%s: left out text among its numbers, such as %r (%d in all).", name, words[0][:40], counts.sum()
            )
            return Placed(numbers, withdrawn, words) if variable else Placed(numbers, withdrawn | (codes >= 0), words)
        if any("\ufffd" in word for word in words):
            raise LogError(f"The column {name} is not UTF-8. Give --encoding, such as cp1252 for Excel's.")
        usual = {fold(word): unicodedata.normalize("NFC", word) for word in reversed(words)}
        states = [*(usual[fold(word)] for word in compress(written, counts)), *map(spelled, distinct)]
        codes = np.append(np.cumsum(counts > 0) - 1, -1)[codes]
        codes[known] = len(words) + np.searchsorted(distinct, numbers[known])
        return Placed(pd.Categorical(states).take(codes, allow_fill=True), withdrawn, [])

    def _by_place(self, places: NDArray[np.intp], length: int) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """The number at each place or NaN, and the code of its word or -1."""
        rows, values = np.concatenate(self._rows), np.concatenate(self._numbers)
        self._numbers, self._rows = [], []
        known, word_rows = ~np.isnan(values), np.concatenate(self._word_rows)
        numbers, codes = np.full(length, np.nan), np.full(length, -1)
        numbers[places[rows[known]]] = values[known]
        if len(word_rows):
            number_row = np.full(length, -1)
            number_row[places[rows[known]]] = rows[known]
            later = word_rows > number_row[places[word_rows]]
            codes[places[word_rows[later]]] = np.concatenate(self._word_codes)[later]
            numbers[codes >= 0] = np.nan
        return numbers, codes


def _means_no_reading(word: str, variable: Variable | None) -> bool:
    if variable is None:
        return fold(word) in NO_READING
    return variable.spelling.index(word) is None and variable.means_no_reading(word)


def _not_measured(numbers: NDArray[np.float64], variable: Variable | None) -> NDArray[np.bool_]:
    if variable is None or not (variable.missing or np.isfinite(variable.limits).any()):
        return np.zeros(len(numbers), bool)
    distinct = np.unique(numbers[~np.isnan(numbers)]).tolist()
    refused = list(compress(distinct, (not variable.is_measurement(number) for number in distinct)))
    if not variable.takes_numbers:
        refused = [number for number in refused if variable.spelling.index(number) is None]
    return np.isin(numbers, refused)
