"""One column of history. Whether it is numeric or text is decided once all its rows have been read."""

import logging
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stream.logs.cells import Value, spelled
from stream.logs.options import LogError
from stream.messages.spelling import fold

logger = logging.getLogger(__name__)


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
        self, name: str, places: NDArray[np.intp], length: int, is_label: bool
    ) -> "NDArray[np.float64] | pd.Categorical[str]":
        """The finished column, with input row n at `places[n]`. If two rows share a place, the later is kept."""
        numbers, codes = np.concatenate(self._numbers), np.concatenate(self._word_codes)
        known = ~np.isnan(numbers)
        numbers, number_places = numbers[known], places[np.concatenate(self._rows)[known]]
        self._numbers, self._rows = [], []
        distinct = np.unique(numbers) if len(codes) else numbers
        # A mixed column is numeric if its numbers are many or varied: its words are then error messages, such as
        # "I/O Timeout". Otherwise, and always for the label, the numbers are names of states.
        if not len(codes) or (not is_label and (len(distinct) > 20 or len(numbers) > 4 * len(codes))):
            if len(codes):
                example = next(iter(self._words))
                logger.warning(
                    "%s: left out text among its numbers, such as %r (%d in all).", name, example[:40], len(codes)
                )
            column = np.full(length, np.nan)
            column[number_places] = numbers
            return column
        if any("\ufffd" in word for word in self._words):
            raise LogError(f"The column {name} is not UTF-8. Give --encoding, such as cp1252 for Excel's.")
        written = list(self._words)
        rarest_first = np.argsort(-np.bincount(codes), kind="stable")[::-1]
        usual = {fold(written[code]): unicodedata.normalize("NFC", written[code]) for code in rarest_first}
        words = [*(usual[fold(word)] for word in written), *map(spelled, distinct)]
        cells = np.full(length, -1)
        cells[number_places] = len(self._words) + np.searchsorted(distinct, numbers)
        cells[places[np.concatenate(self._word_rows)]] = codes
        return pd.Categorical(words).take(cells, allow_fill=True)
