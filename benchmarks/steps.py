"""Models with steps, through the Python API: beside no steps, beside pyAgrum, and with lateness, silence and age.

Beside pyAgrum, both parse a report, predict its variable from the other reports, measure the distance, work out the
watched probabilities and write JSON. pyAgrum runs in the fastest of twelve ways, among them three exact engines.
"""

import json
import os
from contextlib import suppress
from itertools import product
from statistics import median
from time import perf_counter

import numpy as np
import orjson
import pyagrum

from benchmarks.core import post_all
from benchmarks.networks import ENGINES
from benchmarks.step_feeds import FEEDS, line
from benchmarks.step_window import WINDOW, Window, unrolled
from benchmarks.timing import seconds, table
from stream.assess import Assessor

PER_STEP = (10, 1)
WARM = 100
"""Steps, which is enough to fill `rewind`."""


def warmed(model, feed, per_step=1, steps=WARM):
    assessor = Assessor(model)
    post_all(assessor, feed.lines(range(steps), per_step))
    return assessor


def runs(feed, per_step=1, first=WARM, count=7, length=500):
    steps = length // per_step
    return [feed.lines(range(first + n * steps, first + (n + 1) * steps), per_step) for n in range(count)]


def in_order():
    row = table("Model", "Reports a step", "With steps, µs", "Without, µs", "Ratio")
    for (name, feed), per_step in product(FEEDS.items(), PER_STEP):
        arms = [warmed(model, feed, per_step) for model in (feed.model(), feed.without_steps())]
        times = [[seconds(post_all, arm, lines) / len(lines) for arm in arms] for lines in runs(feed, per_step)]
        stepped, plain = np.median(times, axis=0) * 1e6
        row(name, str(per_step), f"{stepped:.1f}", f"{plain:.1f}", f"{stepped / plain:.2f}")


def time_window(window, feed, per_step):
    """Seconds per report, over whole steps, once the window is full."""
    window.skip(feed.lines(range(WINDOW), per_step))
    window.post(feed.lines([WINDOW])[0])
    start = perf_counter()
    for done in range(1, 1000):
        for each in feed.lines([WINDOW + done], per_step):
            window.post(each)
        if perf_counter() - start > 0.15:
            break
    return (perf_counter() - start) / done / per_step


def assert_same_answers(window, feed, per_step):
    """For as long as the whole history fits the window."""
    assessor = Assessor(feed.model())
    for each in feed.lines(range(WINDOW), per_step):
        [update] = assessor.post(each)
        ours = [update["readings"][0]["distance"], *update["probabilities"][feed.watch].values()]
        np.testing.assert_allclose(ours, json.loads(window.post(each)), atol=1e-6)


def answer_all(assessor, lines):
    for each in lines:
        orjson.dumps(assessor.post(each))


def beside_pyagrum():
    row = table("Model", "Reports a step", "belief-stream, µs", f"pyAgrum on {WINDOW} steps, µs", "Its engine", "Ratio")
    for (name, feed), per_step in product(FEEDS.items(), PER_STEP):
        network, times = unrolled(model := feed.model()), {}
        for way in product(ENGINES, (False, True), (False, True)):
            with suppress(pyagrum.NotFound):  # some engines cannot change their targets on some networks
                times[way] = time_window(Window(feed, network, *way), feed, per_step)
        best = min(times, key=times.get)
        assert_same_answers(Window(feed, network, *best), feed, per_step)
        theirs = median(time_window(Window(feed, network, *best), feed, per_step) for _ in range(3))
        assessor = warmed(model, feed, per_step)
        ours = median(seconds(answer_all, assessor, lines) / len(lines) for lines in runs(feed, per_step))
        row(name, str(per_step), f"{ours * 1e6:.1f}", f"{theirs * 1e6:,.0f}", best[0].__name__, f"{theirs / ours:.1f}")


def time_late(feed, late):
    """Each step has a report in order, and then one for an earlier step."""
    assessor, times = warmed(feed.model(), feed), []
    for step in range(WARM, WARM + 150):
        post_all(assessor, feed.lines([step]))
        times.append(seconds(post_all, assessor, [line(step - late, feed.sensors[0], "yes", second=1)]))
    return median(times)


def time_silence(feed, steps):
    """The report that ends the silence. An alert was firing when it began, and resolves during it."""
    alert = {"name": "raised", "variable": feed.watch, "state": "yes", "above": 0.8}
    assessor, times = Assessor(feed.model(alerts=[alert])), []
    for start in range(0, 5 * (steps + 10), steps + 10):
        post_all(assessor, [line(start + step, sensor, "yes") for step in range(9) for sensor in feed.sensors])
        assert assessor.firing("bench")
        times.append(seconds(post_all, assessor, [line(start + 9 + steps, feed.sensors[-1], "yes")]))
        assert not assessor.firing("bench")
    return median(times)


def late_and_silent():
    row = table("Model", "1 step late, µs", "8 steps late", "32 steps late", "After 1,000,000 silent steps, ms")
    for name, feed in FEEDS.items():
        late = [f"{time_late(feed, steps) * 1e6:,.0f}" for steps in (1, 8, 32)]
        row(name, *late, f"{time_silence(feed, 1_000_000) * 1e3:.1f}")


def ageing():
    """A report in each step. The two PIRs are timed in turn."""
    row = table("Model", "Age in steps", "µs per report", "Stored bytes")
    name, feed = next(iter(FEEDS.items()))
    ages = (100, 100_000)
    arms = [warmed(feed.model(), feed, steps=age) for age in ages]
    stored = [len(arm.save("bench")) for arm in arms]
    times = [
        [seconds(post_all, arm, lines) / len(lines) for arm, lines in zip(arms, pair, strict=True)]
        for pair in zip(*(runs(feed, first=age, count=9, length=50) for age in ages), strict=True)
    ]
    for age, time, size in zip(ages, np.median(times, axis=0), stored, strict=True):
        row(name, f"{age:,}", f"{time * 1e6:.1f}", f"{size:,}")


def main():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    in_order()
    beside_pyagrum()
    late_and_silent()
    ageing()


if __name__ == "__main__":
    main()
