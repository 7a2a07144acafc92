"""Models with steps, and reports on them."""

import json
from random import Random

from stream.model import parse_model

START, STEP = 1_700_000_400, 600


def binary(parents=(), table=(0.5, 0.5), **more):
    return {"states": ["yes", "no"], "parents": parents, "table": table, **more}


def given(yes, no):
    return {"yes": [yes, 1 - yes], "no": [no, 1 - no]}


def host():
    then = {"previous": ["Compromised"], "table": given(0.98, 0.001)}
    return {
        "Compromised": binary(table=[0.01, 0.99], then=then),
        "Login": binary(["Compromised"], given(0.5, 0.05)),
        "IDS": binary(["Compromised"], given(0.3, 0.01), otherwise="no"),
    }


def plant():
    """20 variables: a fixed cause, a chain of four faults that last, and 15 sensors, of which three report events."""
    variables = {"Worn": binary(table=[0.2, 0.8])}
    for number, cause in enumerate(["Worn", "Fault0", "Fault1", "Fault2"]):
        then = {"previous": [f"Fault{number}"], "table": {"yes": given(0.98, 0.9), "no": given(0.05, 0.002)}}
        variables[f"Fault{number}"] = binary([cause], given(0.3, 0.02), then=then)
    for number in range(15):
        events = {"otherwise": "no"} if number < 3 else {}
        variables[f"Sensor{number}"] = binary([f"Fault{number % 4}"], given(0.4 + number / 40, 0.05), **events)
    return variables


class Feed:
    """No reading is surprising enough to be revised, so that every arm of a comparison does the same work."""

    def __init__(self, variables, watch):
        self.variables, self.watch = variables, watch
        parents = {parent for entry in variables.values() for parent in entry["parents"]}
        self.sensors = [name for name in variables if name not in parents]

    def model(self, **more):
        return self._parsed(self.variables, step=STEP, **more)

    def without_steps(self):
        timeless = ("states", "parents", "table")
        return self._parsed({name: {key: entry[key] for key in timeless} for name, entry in self.variables.items()})

    def lines(self, steps, per_step=1):
        """Reports in each of these steps, from sensors taken at random."""
        chance, lines = Random(steps[0]), []
        for step in steps:
            for second in range(per_step):
                sensor = chance.choice(self.sensors)
                state = "yes" if "otherwise" in self.variables[sensor] else chance.choice(["yes", "no"])
                lines.append(line(step, sensor, state, second))
        return lines

    def _parsed(self, variables, **more):
        content = {"variables": variables, "watch": [self.watch], "limits": {"distance": 2}, **more}
        return parse_model(json.dumps(content), "bench")


def line(step, variable, state, second=0):
    return json.dumps({"time": START + step * STEP + second, "variable": variable, "state": state}).encode()


FEEDS = {"host, 3 variables": Feed(host(), "Compromised"), "plant, 20 variables": Feed(plant(), "Fault3")}
