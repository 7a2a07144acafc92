"""A model with steps, and a feed that does all that can be done to its past, for the tests of the services."""

import random

from stream.assess import Assessor
from stream.model import parse_model

MODEL = """\
name: host
step: 3s
rewind: 18s
variables:
  Exposed: {states: [yes, no], table: [0.3, 0.7]}
  Compromised: {states: [yes, no], parents: [Exposed], lasts: {yes: 30s, no: {yes: 40s, no: 2m}}}
  IDS: {states: [alert, quiet], parents: [Compromised], happens: {state: alert, every: {yes: 4s, no: 30s}}}
  Login: {states: [odd, usual], parents: [Compromised], table: {yes: [0.7, 0.3], no: [0.1, 0.9]}}
  Port: {states: [open, shut], parents: [Compromised], table: {yes: [0.6, 0.4], no: [0.4, 0.6]}}
sources: {Port: {holds: true, ttl: 20s}, Login: {reliability: 0.8}}
watch: [Compromised, Exposed]
alerts: [{name: isolate, variable: Compromised, state: yes, above: 0.7, clear_below: 0.3}]
"""
CHANGED = MODEL.replace("yes: 30s", "yes: 15s").replace("[0.7, 0.3]", "[0.8, 0.2]")
START = 1_700_000_000
STATES = {"IDS": ["alert"], "Login": ["odd", "usual"], "Port": ["open", "shut"]}


def reports(count, pirs, seed=0):
    """About one a second for each PIR, with some silences. None of them is rejected."""
    chance, feed = random.Random(seed), []
    clocks, standing = [START] * pirs, [[] for _ in range(pirs)]
    for number in range(count):
        pir = number % pirs
        clocks[pir] = now = clocks[pir] + (40 if chance.random() < 0.03 else 1)
        standing[pir] = recent = [each for each in standing[pir] if each["time"] > now - 12]
        variable = chance.choice(list(STATES))
        report = {"id": f"h{number}", "pir": f"host/{pir}", "time": now}
        reading = {"variable": variable, "state": chance.choice(STATES[variable])}
        kind = chance.choices(["in order", "late", "retracts", "corrects", "fixed"], [12, 3, 2, 2, 1])[0]
        if kind == "fixed":
            report |= {"variable": "Exposed", "likelihood": {"yes": chance.choice([0.2, 0.8]), "no": 0.5}}
        elif kind == "retracts" and recent:
            report["retracts"] = recent.pop(chance.randrange(len(recent)))["id"]
        else:
            report |= reading
            if kind == "corrects" and recent:
                wrong = recent.pop(chance.randrange(len(recent)))
                report |= {"corrects": wrong["id"], "time": wrong["time"]}
            elif kind == "late":
                report["time"] -= chance.randrange(2, 12)
            recent.append(report)
        feed.append(report)
    return feed


def across_a_change(before, after):
    """The events, by the Python API, if MODEL gives way to CHANGED between these two lists of reports."""
    old, new = Assessor(parse_model(MODEL)), Assessor(parse_model(CHANGED))
    events = [event for report in before for event in old.post(report)]
    events += [event for pir in old.pirs for event in new.restore(pir, old.save(pir))]
    return events + [event for report in after for event in new.post(report)]
