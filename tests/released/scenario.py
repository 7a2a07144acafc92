"""The reports that a release assesses before it saves its state, and those that continue from there.

Each PIR is saved part-way to something, so its continuation gives the release's events only if that progress was kept.
"""

from itertools import count

START = 1_735_718_400  # 2025-01-01T08:00:00Z, so that no live service finds a report to be from the future
INTERVAL = 10


def report(variable, source=None, **fields):
    return {"variable": variable, **({"source": source} if source else {}), **fields}


def pressures(source, values):
    return [report("Pressure", source, value=value) for value in values]


def leak(odds, **fields):
    return report("Leak", likelihood={"yes": odds, "no": 1}, **fields)


def supply(odds_of_low):
    return report("Supply", likelihood={"ok": 1, "low": odds_of_low})


def doors(source, state, times=1):
    return [report("Door", source, state=state)] * times


def smoke(state, times):
    return [report("Smoke", "sensor-vote", state=state)] * times


WITNESSES = [{"readings": {"Heat": "no", "Flame": "no"}}]
STEADY = [20, 21, 20, 21, 20, 22]
# It has changed 44 of the 50 times that `stuck_after: auto` needs, and its longest run of 4 sets its limit at 40.
VARIED = [10, 30] + [15] * 4 + [19, 21] * 21


def jump_then_run(at):
    """One sensor is healthy, one is found to have jumped at 110 s, and one begins a run of equal readings `at`."""
    others = pressures("sensor-noisy", [20]) + pressures("sensor-level", STEADY + [50, 51] * 4)
    return [*others, report("Pressure", "sensor-stuck", value=21, at=at), *pressures("sensor-stuck", [21] * 6)]


# By subject, the reports before and after the save. They are INTERVAL apart, unless `at` gives the seconds since START.
PIRS = {
    # A revised default stays for as long as the check that moved it would fail, and no longer.
    "constraint": ([supply(2)], [leak(2), supply(2.5), supply(1)]),
    "distance": (
        [report("Drain", "patrol", state="running")],
        [leak(2), report("Drain", "patrol", likelihood={"running": 1, "still": 1})],
    ),
    # No revision meets the constraint until the last report has spent its slack.
    "slack": ([supply(3.6)], [supply(3.5), supply(3)]),
    "pinned": (
        [leak(3, source="patrol"), report("Leak", "patrol", level="discounted"), report("Feed", level="held")],
        [report("Feed", level="reversed", at=0), supply(2), report("Feed", level="auto")],
    ),
    # The guard is trusted again at its 20th calm report, of which 7 come before the save.
    "discounted": (
        doors("guard", "open") + doors("camera", "shut") + doors("camera", "open") + doors("guard", "open", 7),
        doors("guard", "open", 14),
    ),
    "conflict": (
        [report("Door", "guard", state="open", confidence=0.7), report("Door", "camera", state="shut", confidence=0.7)],
        [leak(2)],
    ),
    "stuck": (pressures("sensor-stuck", [20] + [21] * 5), pressures("sensor-stuck", [21] * 4)),
    "frozen": (pressures("sensor-frozen", [20, 21] + [60] * 3), pressures("sensor-frozen", [60] * 4)),
    "auto-stuck": (pressures("sensor-auto", VARIED), pressures("sensor-auto", [19, 21] * 3 + [25] * 41)),
    # At the lowest value that it has shown, it is resting and not stuck.
    "resting": (pressures("sensor-auto", VARIED), pressures("sensor-auto", [19, 21] * 3 + [10] * 41)),
    "noisy": (pressures("sensor-noisy", [20, 24] * 3), pressures("sensor-noisy", [20, 24] * 3)),
    "jump": (pressures("sensor-level", [*STEADY, 50, 51]), pressures("sensor-level", [50, 51] * 3)),
    "before-jump": (pressures("sensor-level", STEADY), pressures("sensor-level", [50, 51] * 4)),
    "outvoted": (WITNESSES + smoke("yes", 5), smoke("yes", 4)),
    # A sensor that sticks within 40 readings of another's jump is excused, and one that sticks later is not.
    "together": (jump_then_run(at=400), pressures("sensor-stuck", [21] * 2)),
    "apart": (jump_then_run(at=600), pressures("sensor-stuck", [21] * 2)),
    # One that was excused stays so after the other has recovered.
    "excused": (
        pressures("sensor-level", STEADY + [50, 51] * 4) + pressures("sensor-stuck", [21] * 8),
        [*pressures("sensor-level", [20, 21] * 2), *pressures("sensor-stuck", [21]), leak(2)],
    ),
    # Faulty channels, each with a firing health alert.
    "faulty": (pressures("sensor-stuck", [21] * 9), [leak(2), *pressures("sensor-stuck", [21, 22])]),
    "recovering": (WITNESSES + smoke("yes", 8) + smoke("no", 12), smoke("no", 9)),
    "expired": ([*pressures("sensor-brief", [20]), leak(2, at=400)], pressures("sensor-brief", [21])),
    # It goes on firing between its two thresholds.
    "firing": (
        [leak(100), leak(90, at=200, meta={"shift": "early", "crew": ["Åsa", 7]})],
        [leak(8), leak(1)],
    ),
    "waiting": ([leak(100), leak(90, at=60)], [leak(95, at=110), leak(90, at=200)]),
    # The last update is older than the last report, and both `change` and `every` count from the update.
    "unpublished": ([leak(1), leak(1.4, at=900)], [leak(1.1), leak(1.9)]),
    "overdue": ([leak(1), leak(1.1, at=900)], [leak(1.2, at=1700), leak(1.1, at=1900)]),
    "duplicates": (
        [leak(2, id="first", at=0), leak(3, id="second", at=0), leak(4, id="third", at=0)],
        [leak(2, id="first", at=0), leak(3, id="second", at=0), leak(4, id="third", at=0), leak(6, id="new", at=0)],
    ),
    "retracted": ([leak(5), report("Leak", retract=True, at=60)], [leak(4, at=30), leak(3, at=90)]),
    "closed": ([leak(2, at=30), {"close": True, "at": 60}], [leak(4, at=0), leak(3, at=90)]),
}

LAST_REQUEST = [
    {"pir": "plant/receipt", "id": "accepted", "time": START, **leak(2)},
    {"pir": "plant/receipt", "id": "rejected", "time": START, **report("Leak", state="perhaps")},
]
"""Sent with an Idempotency-Key, just before the save."""

SILENT_REPORT = {"pir": "plant/silent", "id": "last", "time": START, **report("Pressure", "sensor-brief", value=20)}
"""It arrives on time. Silence then expires it before the save, and closes its PIR afterwards."""


def reports():
    """All the reports before the save, and all those after it."""
    before, after = [], []
    for subject, parts in PIRS.items():
        latest, numbers = -INTERVAL, count(1)
        for part, dated in zip(parts, (before, after), strict=True):
            for fields in map(dict, part):
                seconds = fields.pop("at", latest + INTERVAL)
                latest = max(latest, seconds)
                dated.append({"pir": f"plant/{subject}", "id": f"r{next(numbers)}", "time": START + seconds, **fields})
    return before, after
