"""Simulated plants, and what a model of their normal history makes of later rows."""

import numpy as np
import pandas as pd

from stream.assess import Assessor
from stream.model import load_model
from tests.learn.learning import run


def timed(columns, every="1min", start="2027-01-01"):
    frame = pd.DataFrame(columns)
    return frame.set_index(pd.date_range(start, periods=len(frame), freq=every, tz="UTC", name="time"))


def plant(seed, rows=1000):
    """Six sensors that follow two loads, each with noise of 0.3."""
    random = np.random.default_rng(seed)
    loads = pd.DataFrame(random.normal(0, 2.2, (rows, 2))).ewm(alpha=0.3).mean().to_numpy()
    mix = np.array([[1, 0], [0, 1], [1, 1], [1, -1], [2, 0.5], [-0.5, 2]])
    return timed(dict(zip("abcdef", (50 + loads @ mix.T + random.normal(0, 0.3, (rows, 6))).T, strict=True)))


def altered(frame, rows, **by):
    frame = frame.copy()
    for name, amount in by.items():
        frame.loc[frame.index[rows], name] += amount
    return frame


def learn(folder, frame, *options):
    """The model, and what was said."""
    frame.to_csv(folder / "history.csv", index=frame.index.name is not None)
    result = run(folder / "history.csv", "-o", folder / "model.yaml", *options)
    assert result.exit_code == 0, result.output
    return load_model(folder / "model.yaml"), result.output


def reports(frame):
    for time, row in zip(frame.index, frame.to_dict("records"), strict=True):
        pir = f"model/{row.pop('unit')}" if "unit" in row else "model"
        yield {"pir": pir, "time": time.isoformat(), "readings": {k: v for k, v in row.items() if v == v}}


def updates(model, frame):
    assessor = Assessor(model)
    return [last_update(assessor.post(report)) for report in reports(frame)]


def last_update(events):
    return next(each for each in reversed(events) if each["type"] == "belief-update")


def verdict(update):
    """`process`, or the names of the sensors that are ignored."""
    if update["probabilities"]["condition"]["abnormal"] > 0.5:
        return "process"
    return " ".join(sorted(each["variable"] for each in update["revised"]))


def verdicts(model, frame):
    return np.array([*map(verdict, updates(model, frame))])


def flagged(model, frame):
    return verdicts(model, frame) != ""
