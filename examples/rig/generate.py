"""A simulated pump rig, read once a second: noisy, coarsely rounded, and still warming up."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

TROUBLES = ("throttled", "unbalanced", "cavitating", "leaking", "hot water")


def rig_run(seed, trouble=None, rows=1100, start=600, end=950):
    """The readings, and which rows are troubled. Trouble comes on and goes off over some seconds."""
    random, seconds = np.random.default_rng(seed), np.arange(rows)

    def noise(size, lasts=1):
        keep = 1 - 1 / lasts
        return size * lfilter([(1 - keep**2) ** 0.5], [1, -keep], random.normal(size=rows + 2000))[2000:]

    def warming(by):
        return by * random.uniform(0.3, 1.5) * (1 - np.exp(-seconds / random.uniform(500, 3000)))

    def creeping(by):
        return by * noise(1, 300).cumsum() / 400

    troubled = (seconds >= start) & (seconds < end) & bool(trouble)
    how_far = lfilter([0.15], [1, -0.85], troubled) * random.uniform(0.6, 1.4)
    throttled, unbalanced, cavitating, leaking, hot = (how_far * (trouble == each) for each in TROUBLES)
    shaking = noise(0.006, 60) + warming(0.01) + 0.15 * unbalanced + cavitating * (0.05 + noise(0.05))
    flow = 32.3 + noise(0.35) + noise(0.1, 200) - 1.4 * throttled - 2 * leaking - cavitating * (3 + noise(2, 5))
    readings = {
        "shake_x": 0.027 * (1 + shaking + noise(0.01)),
        "shake_y": 0.040 * (1 + shaking + noise(0.017)),
        "current": 1 + 0.25 * np.sin(seconds * random.uniform(0.2, 0.5)) + noise(0.15) - 0.05 * throttled,
        "pressure": np.round((0.08 + noise(0.23) + 0.15 * throttled - 0.1 * leaking) / 0.3) * 0.3 + 0,
        "motor": 68 + warming(random.choice([-2, 3])) + creeping(1) + noise(0.25, 150) + noise(0.08),
        "water": 25 + warming(0.4) + creeping(0.1) + noise(0.004) + lfilter([0.05], [1, -0.99], hot),
        "voltage": 230 + noise(10),
        "flow": np.round(flow),
    }
    times = pd.date_range("2027-01-01", periods=rows, freq="s", tz="UTC", name="time")
    return pd.DataFrame(readings, times).round(5), troubled


if __name__ == "__main__":
    readings, _ = rig_run(0, "cavitating", rows=1000, start=780, end=900)
    readings.loc[readings.index[500:600], "voltage"] -= 45
    for name, rows in (("normal", readings[:400]), ("later", readings[400:])):
        rows.to_csv(Path(__file__).with_name(f"{name}.csv"), date_format="%Y-%m-%dT%H:%M:%SZ")
