"""Stored state of format 1, laid out as the present format. Format 1 kept most things in lists, by position."""

from typing import Any

_SYMPTOMS = (None, "stuck", "noisy", "drifting", "outvoted")


def upgraded(old: dict[str, Any]) -> dict[str, Any]:
    faults = {tuple(key): fault for key, *_, fault in old["channels"]}
    return {
        **{name: old[name] for name in ("model", "run", "answer", "alerts")},
        "clock": _clock(old["clock"], old["reported"], old["floor"], old["heard"]),
        "channels": [_channel(*row) for row in old["channels"]],
        "overrides": [_channel(*row) for row in old["overrides"]],
        "levels": {
            "stances": [(key, [*stance, faults.get(tuple(key))]) for key, stance in old["stances"]],
            "slack": old["slack"],
        },
        "output": {"latest": old["step"], **{name: old[name] for name in ("sequence", "sent", "revisions")}},
    }


def _clock(now: int, reported: int, floor: int, heard: int | None) -> dict[str, Any]:
    anchor = None if heard is None else [reported, heard, reported - heard]
    passed = now if now > reported else -1  # only what fell due could take the clock past the latest report
    return {"now": now, "reported": reported, "active": reported, "passed": passed, "floor": floor, "anchor": anchor}


def _channel(*row: Any) -> list[Any]:
    *report, monitor, _ = row
    return [*report, monitor and _monitor(monitor)]


def _monitor(numbers: list[float]) -> list[Any]:
    time, pace, value, run, since, leap, runs, longest, lowest, highest, jitter, *rest = numbers
    count, level, base, jump, origin, age, dissent, agreed, symptom, onset, excused = rest
    flatline = [value, int(run), since, leap, int(runs), int(longest), lowest, highest]
    drift = [int(count), level, base, jump, origin, int(age)]
    return [
        time,
        pace,
        flatline,
        [jitter],
        drift,
        [dissent, int(agreed)],
        _SYMPTOMS[int(symptom)],
        onset,
        bool(excused),
    ]
