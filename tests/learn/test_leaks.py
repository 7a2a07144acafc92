"""Columns that are parts of the label are named, and good sensors are not."""

import re

import numpy as np
import pandas as pd
import pytest

from tests.learn.learning import learn

ROWS = 5000
RANDOM = np.random.default_rng(0)
A, B, C, NOISE, OTHER = RANDOM.normal(size=(5, ROWS))
FLAGS = RANDOM.random((3, ROWS)) < [[0.02], [0.015], [0.005]]
COINS = (RANDOM.random((3, ROWS)) < 0.4).astype(int)
SLIPS = RANDOM.random(ROWS) < 0.003
SLOW = np.sin(np.arange(ROWS) / [[130], [83]])
EVENT = np.arange(ROWS) % 100 >= 75


def said_of(folder, label, columns):
    frame = pd.DataFrame(dict(zip("abc", columns, strict=False)) | {"weak": (label > 0) + NOISE, "other": OTHER})
    return learn(folder, frame.round(3).assign(y=label * 1), "y")[1]


@pytest.mark.parametrize(
    ("label", "columns", "parts"),
    [
        pytest.param(FLAGS.any(axis=0), FLAGS * 1, "abc", id="or"),
        pytest.param(FLAGS.any(axis=0) ^ SLIPS, FLAGS * 1, "abc", id="nearly or"),
        pytest.param(FLAGS.any(axis=0) | SLIPS, np.where(FLAGS, "yes", "no"), "abc", id="words"),
        pytest.param(COINS.all(axis=0) ^ SLIPS, COINS, "abc", id="and"),
        pytest.param(COINS.sum(axis=0), COINS, "abc", id="count"),
        pytest.param((COINS.sum(axis=0) >= 2) ^ SLIPS, COINS, "abc", id="two of three"),
        pytest.param((A + 2 * B > 2) ^ SLIPS, [A, B, C], "ab", id="sum"),
        pytest.param(A + B + C + RANDOM.normal(0, 0.1, ROWS) > 1, [A, B, C], "abc", id="sum with noise"),
        pytest.param(SLOW.sum(axis=0) > 0.5, SLOW, "ab", id="sum over few episodes"),
        pytest.param(np.digitize(A + B, [-1.5, 1.5]), [A, B, C], "ab", id="bands"),
        pytest.param(((A > 1.5) | (B < -2)) ^ SLIPS, [A, B, C], "ab", id="either threshold"),
        pytest.param((A > 1) ^ SLIPS, [A, B, C], "a", id="threshold"),
        pytest.param(EVENT ^ SLIPS, [EVENT * 1], "a", id="copy"),
    ],
)
def test_parts_of_the_label_are_named(tmp_path, label, columns, parts):
    said = said_of(tmp_path, label, columns)
    assert re.findall(r"--skip-column (\w+)", said) == list(parts)
    skips = [each for name in parts for each in ("--skip-column", name)]
    again = learn(tmp_path, pd.read_csv(tmp_path / "history.csv"), "y", *skips)[1]
    assert re.search(r"Without \w+, it is right on (\S+)", said)[1] == re.search(r"Right on (\S+)", again)[1]


@pytest.mark.parametrize(
    "columns",
    [
        pytest.param([3 * EVENT + each for each in (A, B, C)], id="three good sensors"),
        pytest.param([5 * EVENT + A], id="one very good one"),
        pytest.param((EVENT ^ (RANDOM.random((3, ROWS)) < 0.03)) * 1, id="switches"),
        pytest.param((EVENT & (RANDOM.random((3, ROWS)) < 0.7)) * 1, id="detectors with no false alarms"),
    ],
)
def test_good_sensors_are_not(tmp_path, columns):
    assert "--skip-column" not in said_of(tmp_path, EVENT, columns)
