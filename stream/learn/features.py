"""The label and the usable sensors of a table of history."""

import logging
import re

import numpy as np
import pandas as pd

from stream.learn.columns import Column
from stream.logs import LogError
from stream.logs.cells import spelled
from stream.logs.history import History

logger = logging.getLogger(__name__)

MOST_STATES = 50
MOST_SENSORS = 500
_CONSTANT = "never changes"
_ID = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$)|[a-z]I[dD]$")


def read_label(history: History) -> Column:
    assert history.target is not None
    label = as_states(history.frame[history.target])
    if len(label.states) < 2:
        found = f"is always {label.states[0]}" if label.states else "is empty"
        raise LogError(f"The label {label.name} {found}. History must show at least two of its states.")
    if len(label.states) > MOST_STATES:
        raise LogError(
            f"The label {label.name} has {len(label.states):,} different values, and the limit is {MOST_STATES}. "
            "A label names a state, such as ok or failing; put measurements into a few classes first."
        )
    _warn_of_odd_cells(label)
    return label


def read_sensors(history: History) -> tuple[list[Column], dict[str, str]]:
    """The columns that can be learnt from, and why each other one cannot."""
    sensors, skipped = [], {}
    for name, cells in history.frame.items():
        if name == history.target:
            continue
        # With no label, a column that never changed is the clearest sign there is, should it ever.
        if (why := _unusable(cells.dropna())) and (history.target or why != _CONSTANT):
            skipped[str(name)] = why
        elif cells.dtype == "category":
            sensors.append(as_states(cells))
            _warn_of_odd_cells(sensors[-1])
        else:
            sensors.append(Column(str(name), (), np.where(cells.isna(), -1, 0), cells.to_numpy()))
    if not sensors:
        reasons = "".join(f" {name} {why}." for name, why in list(skipped.items())[:20])
        raise LogError(f"There is no column to learn {history.target or 'what is normal'} from.{reasons}")
    if len(sensors) > MOST_SENSORS:
        raise LogError(f"The history has {len(sensors):,} sensors; the limit is {MOST_SENSORS}. Use --skip-column.")
    return sensors, skipped


def as_states(cells: pd.Series) -> Column:
    """Each different cell is a state."""
    codes, distinct = pd.factorize(cells, sort=True)
    return Column(str(cells.name), tuple(map(spelled, distinct)), codes)


def _warn_of_odd_cells(column: Column) -> None:
    """A slip of the keyboard, or a number in a strange form, would otherwise quietly become a state."""
    words = [state for state in column.states if np.isnan(pd.to_numeric(state, errors="coerce"))]
    rows = np.bincount(column.codes[column.codes >= 0])
    if 0 < len(words) < len(column.states):
        logger.warning("%s is read as states, not numbers, since it has cells such as %r.", column.name, words[0][:40])
    elif words and rows.min() < min(5, rows.sum() / 50):
        rare = column.states[rows.argmin()][:40]
        logger.warning("%s is %r in under 5 rows. That is now one of its states; is it a slip?", column.name, rare)


def _unusable(cells: pd.Series) -> str | None:
    distinct = cells.nunique()
    if distinct < 2:
        return _CONSTANT if distinct else "is empty"
    if cells.dtype == "category":
        is_text = distinct > min(MOST_STATES, max(len(cells) // 2, 2))
        return f"is free text or an identifier, with cells such as {cells.iloc[0][:40]!r}" if is_text else None
    if distinct >= 10 and (cells % 1 == 0).all():
        if _ID.search(str(cells.name)):
            return "is an identifier"
        steps = np.diff(cells)
        if (steps >= 0).all() or (steps == 1).mean() > 0.95:
            return "only counts up"
    return None
