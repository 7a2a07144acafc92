"""Made-up sightings for `model.yaml`, as JSON Lines: four of six lookouts name each vessel's kind."""

import json
from random import Random

KINDS = ("fishing", "cargo", "patrol")
ACCURACIES = {"tower": 0.95, "pilot": 0.85, "ferry": 0.75, "buoy": 0.7, "pier": 0.55, "kiosk": 0.35}


def sightings(vessels, seed=0):
    """Each report, with the vessel's true kind."""
    random = Random(seed)
    for vessel in range(vessels):
        kind = random.choices(KINDS, [0.6, 0.3, 0.1])[0]
        for source in random.sample([*ACCURACIES], 4):
            is_right = random.random() < ACCURACIES[source]
            said = kind if is_right else random.choice([each for each in KINDS if each != kind])
            where = {"pir": f"crowd/{vessel}", "time": 1_800_000_000 + 60 * vessel}
            yield where | {"source": source, "variable": "Vessel", "state": said}, kind


if __name__ == "__main__":
    for report, _ in sightings(300):
        print(json.dumps(report))
