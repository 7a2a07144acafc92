"""Sources' errors and copies of reports, against Bayes' rule worked by hand."""

from random import Random

import numpy as np
import orjson
import pytest

from stream.assess import Assessor
from stream.model import ModelError, load_model

PRIOR, STATES = [0.5, 0.3, 0.2], ["a", "b", "c"]
TABLE = [[0.7, 0.2, 0.1], [0.4, 0.5, 0.1], [0.05, 0.05, 0.9]]
ROWS = dict(zip(STATES, TABLE, strict=True))


@pytest.fixture
def assessor_of(tmp_path):
    def build(variable=(), **keys):
        model = {"variables": {"X": {"states": STATES, "table": PRIOR, **dict(variable)}}, **keys}
        (tmp_path / "m.json").write_bytes(orjson.dumps(model))
        return Assessor(load_model(tmp_path / "m.json"))

    return build


def say(assessor, time=0, **fields):
    about = {} if "retracts" in fields else {"variable": "X"}
    events = assessor.post({"time": 1_800_000_000 + time, **about, **fields})
    assert [each["type"] for each in events] == ["belief-update"]
    return events[0]


def posterior(*likelihoods):
    weights = np.prod([PRIOR, *likelihoods], axis=0)
    return pytest.approx(dict(zip(STATES, weights / weights.sum(), strict=True)), abs=1e-8)


def right(accuracy, state):
    return [accuracy if each == state else (1 - accuracy) / 2 for each in STATES]


def test_accuracies_and_tables_combine_by_bayes_rule_and_nothing_is_revised(assessor_of):
    sources = {"eye-*": {"accuracy": 0.9}, "coin": {"accuracy": 1 / 3}}
    assessor = assessor_of(sources=sources, confusion={"X": {"weight": 0.5, "sources": {"*": ROWS}}})
    for source, state in (("eye-1", "a"), ("eye-2", "b"), ("eye-3", "c"), ("coin", "c"), ("new", "b")):
        update = say(assessor, source=source, state=state)
    assert update["probabilities"]["X"] == posterior(
        *(right(0.9, each) for each in STATES), np.array(TABLE)[:, 1] ** 0.5
    )


def test_a_report_is_checked_against_what_its_source_should_say(assessor_of):
    update = say(assessor_of(confusion={"X": {"sources": {"Eye": ROWS}}}), source="eye", likelihood={"a": 1, "b": 0.5})
    assert [*update["readings"][0]["predicted"].values()] == pytest.approx(np.dot(PRIOR, TABLE))
    assert update["probabilities"]["X"] == posterior(np.dot(TABLE, [1, 0.5, 0]))


def test_a_pattern_covers_neither_a_stated_source_nor_a_report_with_none(assessor_of):
    keys = {"sources": {"known": {"reliability": 0.5}}, "confusion": {"X": {"sources": {"*": ROWS}}}}
    assert say(assessor_of(**keys), source="known", state="a")["probabilities"]["X"] == posterior([1, 0.5, 0.5])
    assert say(assessor_of(**keys), state="a")["probabilities"]["X"]["a"] == 1


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"sources": {"s": {"accuracy": 0.9, "reliability": 0.9}}}, "either accuracy or reliability"),
        ({"confusion": {"Y": {"sources": {}}}}, "Y"),
        ({"confusion": {"X": {"sources": {"s": {"*": [0.5, 0.5, 0]}}}}}, "never says c"),
        ({"confusion": {"X": {"sources": {"s": [0.2, 0.3, 0.5]}}}}, "a key here for each state"),
    ],
)
def test_errors_that_make_no_sense_are_refused(assessor_of, keys, said):
    with pytest.raises(ModelError, match=said):
        assessor_of(**keys)


ACCURACIES = {"s1": 0.5, "s2": 0.6, "s3": 0.7, "s4": 0.8, "s5": 0.9}
SOURCES = {name: {"accuracy": accuracy} for name, accuracy in ACCURACIES.items()}


@pytest.mark.parametrize("steps", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_only_the_most_reliable_copy_that_stands_counts(assessor_of, seed, steps):
    """Through replacements, retractions, pins and restarts."""
    assessor = assessor_of({"fresh": True}, step="1d", sources=SOURCES) if steps else assessor_of(sources=SOURCES)
    random, standing, ignored = Random(seed), {}, set()
    for _ in range(40):
        source, chance = random.choice([*ACCURACIES]), random.random()
        if chance < 0.15:
            ignored ^= {source}
            fields = {"level": "ignored" if source in ignored else "auto"}
        elif chance < 0.3 and source in standing and not steps:
            fields = {"retract": bool(standing.pop(source))}
        else:
            standing[source] = fields = {"state": random.choice(STATES), "original": random.choice(["t1", "t2", None])}
        assessor.post({"time": 1_800_000_000, "variable": "X", "source": source} | fields)
        best = {each["original"] or name: name for name, each in sorted(standing.items()) if name not in ignored}
        wanted = posterior(*(right(ACCURACIES[name], standing[name]["state"]) for name in best.values()))
        assert assessor.status("m")["probabilities"]["X"] == wanted
        if chance > 0.8:
            assessor.restore("m", assessor.save("m"))


def test_the_relays_are_still_shown(assessor_of):
    assessor = assessor_of(sources=SOURCES)
    for source in ("s1", "s3", "s2"):
        say(assessor, source=source, state="a", original="tip")
    shown = {each["source"]: each.get("counted_instead") for each in assessor.status("m")["standing"]}
    assert shown == {"s1": "s3", "s2": "s3", "s3": None}


def test_a_copy_that_comes_steps_later_counts_once_too(assessor_of):
    assessor = assessor_of({"lasts": {"*": "forever"}}, step="1m", sources=SOURCES)
    say(assessor, 0, source="s2", state="b", original="tip")
    say(assessor, 120, source="s1", state="c")
    update = say(assessor, 300, id="copy", source="s4", state="b", original="tip")
    assert update["probabilities"]["X"] == posterior(right(0.8, "b"), right(0.5, "c"))
    assert say(assessor, 400, retracts="copy")["probabilities"]["X"] == posterior(right(0.6, "b"), right(0.5, "c"))
