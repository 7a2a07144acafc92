"""A simulated strait: 200 vessels, each of which three shared sensors look at once an hour."""

from random import Random

START, HOUR = 1_800_000_000, 3600
SENSORS = {"radar": ("Radar", 0.85, 0.05), "ais": ("Gap", 0.7, 0.08), "patrol": ("Sighting", 0.6, 0.03)}
"""Each one's variable, and how often it says yes of a smuggler and of an innocent vessel."""
VESSELS = 200


def strait(steps=False):
    variables = {"Smuggler": {"states": ["yes", "no"], "table": [0.1, 0.9]}}
    for name, hit, false in SENSORS.values():
        table = {"yes": [hit, 1 - hit], "no": [false, 1 - false]}
        variables[name] = {"states": ["yes", "no"], "parents": ["Smuggler"], "table": table} | (
            {"fresh": True} if steps else {}
        )
    alerts = [
        {"name": "smuggler", "variable": "Smuggler", "state": "yes", "above": 0.95},
        {"name": "broken", "health": "*"},
    ]
    model = {"name": "vessel", "variables": variables, "watch": ["Smuggler"], "alerts": alerts}
    return model | {"sources": {name: {"health": True} for name in SENSORS}} | ({"step": "1h"} if steps else {})


def looks(hours, seed=0, radar=lambda hour, said: said, smugglers=lambda hour: 20, by_sweep=False):
    """The vessels with the lowest numbers smuggle. By sweep, each sensor looks at them all before the next starts."""
    random = Random(seed)
    vessels = random.sample(range(VESSELS), VESSELS)
    pairs = [(vessel, source) for vessel in vessels for source in SENSORS]
    pairs = sorted(pairs, key=lambda pair: [*SENSORS].index(pair[1])) if by_sweep else pairs
    for hour in range(hours):
        for place, (vessel, source) in enumerate(pairs):
            variable, hit, false = SENSORS[source]
            said = "yes" if random.random() < (hit if vessel < smugglers(hour) else false) else "no"
            where = {"id": f"{hour}-{place}", "pir": f"vessel/{vessel}", "time": START + hour * HOUR + 5 * place}
            yield where | {
                "source": source,
                "variable": variable,
                "state": radar(hour, said) if source == "radar" else said,
            }


def says_yes(first, last):
    return lambda hour, said: "yes" if first <= hour <= last else said


def fleet_alerts(events):
    return [each for each in events if each["type"] == "alert" and each["pir"] == "vessel/"]


def innocents_alerting(events):
    latest = {each["pir"]: each for each in events if each["type"] == "alert" and each["name"] == "smuggler"}
    return [pir for pir, each in latest.items() if each["status"] == "firing" and int(pir.partition("/")[2]) >= 20]
