import json
from itertools import product
from math import inf, log
from random import Random

import pytest

from stream.atms import Logic, Worlds, resolution, theory
from stream.messages.rejection import Rejection
from stream.model import ModelError, parse_model

YES_NO = {"states": ["yes", "no"]}


def rule(condition, conclusion, validity=1):
    return {"if": condition, "then": conclusion, "validity": validity}


def model_of(rules, **more):
    names = {name for each in rules for name in (*each["if"], *each["then"])} - set(more.get("tokens", ()))
    return parse_model(json.dumps({"variables": dict.fromkeys(sorted(names), YES_NO), "rules": rules, **more}))


def wide(states, **more):
    return parse_model(json.dumps({"variables": {"q": {"states": [f"s{n}" for n in range(states)], **more}}}))


ASIA = {
    "asia": ([], [0.01]),
    "smoke": ([], [0.5]),
    "tub": (["asia"], [0.05, 0.01]),
    "lung": (["smoke"], [0.1, 0.01]),
    "bronc": (["smoke"], [0.6, 0.3]),
    "either": (["tub", "lung"], [1, 1, 1, 0]),
    "xray": (["either"], [0.98, 0.05]),
    "dysp": (["bronc", "either"], [0.9, 0.8, 0.7, 0.1]),
}


@pytest.mark.parametrize("seen", [{}, {"xray": 0}, {"dysp": 0, "smoke": 1}, {"asia": 0, "xray": 0, "dysp": 1}])
def test_asia_as_tokens_and_rules_believes_its_probabilities(seen):
    tokens, rules = {}, []
    for name, (parents, chances) in ASIA.items():
        for row, (states, chance) in enumerate(zip(product(["yes", "no"], repeat=len(parents)), chances, strict=True)):
            tokens[f"{name}{row}"] = chance
            given = dict(zip(parents, states, strict=True))
            rules += [rule({**given, f"{name}{row}": state}, {name: state}) for state in ("yes", "no")]
    worlds = Worlds(Logic(model_of(rules, tokens=tokens)))
    for name, state in seen.items():
        worlds.put(name, "doctor", [state == 0, state == 1])

    joint = []
    for states in product([0, 1], repeat=len(ASIA)):
        values, weight = dict(zip(ASIA, states, strict=True)), 1
        for name, (parents, chances) in ASIA.items():
            chance = chances[int("0" + "".join(str(values[parent]) for parent in parents), 2)]
            weight *= 1 - chance if values[name] else chance
        if seen.items() <= values.items():
            joint.append((values, weight))
    total = sum(weight for _, weight in joint)
    assert worlds.worst_conflict() == pytest.approx(1 - total, abs=1e-12)
    for name in ASIA:
        expected = [sum(weight for values, weight in joint if values[name] == state) / total for state in (0, 1)]
        belief, plausibility = worlds.support(name)
        assert belief == pytest.approx(expected, abs=1e-12) == plausibility


@pytest.mark.parametrize("other", ["p", "q"])
def test_a_thousand_sources_at_odds_do_not_underflow(other):
    worlds = Worlds(
        Logic(model_of([rule({"p": "yes"}, {"q": "yes"})] if other == "q" else [rule({"p": "yes"}, {"z": "yes"})]))
    )
    for source in range(500):
        worlds.put("p", f"for{source}", [1, 0.01])
    for source in range(500):
        worlds.put(other, f"against{source}", [0.01, 1])
    assert worlds.worst_conflict() == 1
    assert worlds.log_consistency("p") == pytest.approx(500 * log(0.01) + log(2), rel=1e-12)
    assert worlds.support("p")[0] == pytest.approx([0.5, 0.5], abs=1e-9)
    worlds.put(other, "against0", None)
    assert worlds.support("p")[0] == pytest.approx([100 / 101, 1 / 101], abs=1e-9)


def test_a_tiny_conflict_keeps_its_digits():
    worlds = Worlds(Logic(model_of([rule({"p": "yes"}, {"q": "yes"}, 1e-30)])))
    worlds.put("p", "a", [1, 0])
    worlds.put("q", "a", [0, 1])
    assert worlds.worst_conflict() == pytest.approx(1e-30, rel=1e-9, abs=0)


def test_the_order_of_reports_changes_no_bit():
    random = Random(0)
    reports = [(f"s{n}", [1.0, *(random.random() for _ in range(3))][:: random.choice([1, -1])]) for n in range(40)]
    results = []
    for _ in range(3):
        worlds = Worlds(Logic(wide(4)))
        worlds.put("q", "gone", [0, 1, 0.3, 0])
        for source, vector in random.sample(reports, len(reports)):
            worlds.put("q", source, vector)
        worlds.put("q", "gone", None)
        results.append((worlds.support("q"), worlds.log_consistency("q"), worlds.log_likelihood("q")))
    assert results[0] == results[1] == results[2]


def test_log_likelihood_leaves_out_a_source_and_any_default():
    worlds = Worlds(Logic(parse_model("{variables: {q: {states: [a, b, c]}}, defaults: {q: a}}")))
    worlds.put("q", "one", [1, 0.5, 0])
    worlds.put("q", "two", [0.25, 0.5, 1])
    assert worlds.log_likelihood("q") == pytest.approx([log(0.25), log(0.25), -inf])
    assert worlds.log_likelihood("q", without="one") == pytest.approx([log(0.25), log(0.5), 0])


@pytest.mark.parametrize(("states", "in_network", "conflict"), [(8, True, 0.25), (9, True, 0), (9, False, 0.25)])
def test_past_eight_states_in_the_network_only_what_is_ruled_out_conflicts(states, in_network, conflict):
    worlds = Worlds(Logic(wide(states, **({"table": [1 / states] * states} if in_network else {}))))
    worlds.put("q", "one", [1] + [0.5] * (states - 1))
    worlds.put("q", "two", [0.5] * (states - 1) + [1])
    assert worlds.worst_conflict() == pytest.approx(conflict)
    worlds.put("q", "one", [1] + [0] * (states - 1))
    worlds.put("q", "two", [0] * (states - 1) + [1])
    assert worlds.log_consistency("q") == -inf
    assert worlds.implicated("q") == ({("one", "q"), ("two", "q")}, set())


def test_a_label_of_a_billion_environments_is_counted_exactly():
    rules = [rule({f"x{n}": "yes"}, {f"x{n + 1}": "yes"}, validity) for n in range(30) for validity in (0.9, 0.8)]
    worlds = Worlds(Logic(model_of(rules)))
    worlds.put("x0", "scout", [1, 0])
    assert worlds.support("x30")[0][0] == pytest.approx(0.98**30, rel=1e-12)


def test_a_variable_of_many_states_in_a_rule():
    states = [f"s{n}" for n in range(70)]
    variables = {"q": {"states": states}, "far": YES_NO}
    rules = [rule({"q": states[65:]}, {"far": "yes"}, 0.5)]
    worlds = Worlds(Logic(parse_model(json.dumps({"variables": variables, "rules": rules}))))
    worlds.put("q", "one", [0.2] * 68 + [1, 1])
    assert worlds.support("far")[0] == pytest.approx([0.4, 0])


def test_focal_sets_that_would_explode_are_refused_and_nothing_changes():
    worlds = Worlds(Logic(wide(40)))
    with pytest.raises(Rejection, match=r"on q.*focal sets") as refusal:
        for source in range(40):
            before = worlds.log_likelihood("q"), worlds.firm("q"), worlds.nbytes
            worlds.put("q", f"s{source}", [0.5 if state == source else 1 for state in range(40)])
    assert refusal.value.reason == "too-large"
    assert (worlds.log_likelihood("q"), worlds.firm("q"), worlds.nbytes) == before
    assert worlds.support("q")[1] == pytest.approx([0.5] * source + [1] * (40 - source))


def everything_implies_everything(size):
    return [rule({f"x{i}": "yes"}, {f"x{j}": "yes"}, 0.5) for i in range(size) for j in range(size) if i != j]


@pytest.fixture
def low_limits(monkeypatch):
    monkeypatch.setattr(theory, "_CAPACITIES", (2**12,))
    monkeypatch.setattr(theory, "_is_tangled", lambda group: False)
    monkeypatch.setattr(theory, "MAX_NODES", 2**13)


def test_rules_that_would_explode_are_refused_at_load_by_name():
    with pytest.raises(ModelError, match=r"x0, .*rule 1, .*over 4,194,304 nodes"):
        Logic(model_of(everything_implies_everything(11), defaults={"x0": "yes"}))


def test_tangled_rules_that_only_reports_would_explode_are_refused_at_load_and_long_ones_are_not(monkeypatch):
    monkeypatch.setattr(theory, "_CAPACITIES", ())
    monkeypatch.setattr(theory, "MAX_NODES", 2**17)
    random, names = Random(0), [f"v{n}" for n in range(22)]
    claims = [[{name: random.choice(["yes", "no"])} for name in random.sample(names, 3)] for _ in range(30)]
    with pytest.raises(ModelError, match=r"would need decision diagrams .* Link fewer variables"):
        Logic(model_of([rule(one | other, conclusion, 0.9) for one, other, conclusion in claims]))

    chain = Logic(model_of([rule({f"x{n}": "yes"}, {f"x{n + 1}": "yes"}, 0.99) for n in range(150)]))
    assert not chain.is_compiled("x0")
    (worlds := Worlds(chain)).put("x0", "scout", [1, 0])
    assert worlds.support("x150")[0][0] == pytest.approx(0.99**150)


def test_too_many_justifications_are_refused_at_load(monkeypatch):
    monkeypatch.setattr(resolution, "MAX_RESOLUTIONS", 100)
    with pytest.raises(ModelError, match="over 100 justifications"):
        Logic(model_of(everything_implies_everything(6)))


def test_a_factor_that_would_explode_is_refused_at_load():
    variables = {"hub": YES_NO, **{f"n{n}": {**YES_NO, "table": [0.5, 0.5]} for n in range(19)}}
    rules = [rule({f"n{n}": "yes"}, {"hub": "yes"}) for n in range(19)]
    with pytest.raises(ModelError, match=r"n0, .*524,288 entries"):
        Logic(parse_model(json.dumps({"variables": variables, "rules": rules})))


def accepted_until_refused(worlds, names):
    for count, name in enumerate(names):
        before = worlds.support("h0"), worlds.worst_conflict()
        try:
            worlds.put(name, "scout", [1, 0.5])
        except Rejection as rejection:
            assert rejection.reason == "too-large" and name in rejection.message
            assert (worlds.support("h0"), worlds.worst_conflict()) == before
            return count
    raise AssertionError("nothing was refused")


def test_a_report_that_would_explode_is_refused_whatever_other_pirs_have_seen(low_limits):
    random = Random(0)
    names = [f"i{n}" for n in range(30)]
    pairs = [(name, other) for name in names for other in random.sample(names, 3)]
    model = model_of([rule(dict.fromkeys(pair, "yes"), {"h0": "yes"}, 0.9) for pair in pairs])
    alone = Worlds(Logic(model))
    count = accepted_until_refused(alone, names)
    assert count > 3

    shared = Logic(model)
    accepted_until_refused(Worlds(shared), names[::-1])
    worlds = Worlds(shared)
    assert accepted_until_refused(worlds, names) == count
    assert worlds.support("h0")[0] == pytest.approx(alone.support("h0")[0])
    for name in names:
        worlds.put(name, "scout", None)
    assert worlds.support("h0") == ([0, 0], [1, 1])
