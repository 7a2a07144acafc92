from copy import deepcopy
from itertools import product
from math import exp, prod
from random import Random

import pytest

from stream.atms import Logic, Worlds, theory
from stream.atms.errors import TooLargeError
from stream.atms.reasons import Claim, Pick, Reasons
from tests.atms.enumeration import random_case, random_step


@pytest.fixture(params=["compiled at load", "compiled as reports come"])
def compilation(request, monkeypatch):
    if request.param == "compiled as reports come":
        compile_theory, refused = theory.Theory, set()

        def refuse_everything_at_once(group, doubted, limit):
            if group not in refused:
                refused.add(group)
                raise TooLargeError("too many nodes")
            return compile_theory(group, doubted, limit)

        monkeypatch.setattr(theory, "Theory", refuse_everything_at_once)
        monkeypatch.setattr(theory, "_is_tangled", lambda group: False)


def histories(seeds):
    for seed in seeds:
        random = Random(seed)
        case = random_case(random)
        worlds = Worlds(Logic(case.model()))
        neighbour, neighbours_case = Worlds(worlds.logic), deepcopy(case)
        for step in range(7):
            if step % 2 == 0:
                yield case, worlds
            random_step(random, case, worlds)
            worlds.worst_conflict()
            random_step(random, neighbours_case, neighbour)  # Another PIR, which shares the diagrams.
            for name in case.variables:
                neighbour.support(name)


def groups(case, worlds):
    logic = worlds.logic
    return {logic.group(name): logic.members(logic.group(name)) for name in (*case.variables, *case.tokens)}.items()


def test_conflict_belief_and_plausibility(compilation):
    for case, worlds in histories(range(100)):
        conflicts = []
        for group, names in groups(case, worlds):
            good = [(p, allowed) for p, allowed in case.worlds(names) if allowed]
            total = sum(p for p, _ in good)
            conflicts.append(1 - total)
            assert worlds.conflict(group) == pytest.approx(1 - total, abs=1e-9)
            assert exp(worlds.log_consistency(group)) == pytest.approx(total, rel=1e-9, abs=0)
            for name in names if total else ():
                left = [(p / total, {values[name] for values in allowed}) for p, allowed in good]
                states = case.variables.get(name) or case.tokens[name]
                belief, plausibility = worlds.support(name)
                assert list(belief) == pytest.approx([sum(p for p, s in left if s == {x}) for x in states], abs=1e-9)
                assert list(plausibility) == pytest.approx(
                    [sum(p for p, s in left if x in s) for x in states], abs=1e-9
                )
        assert worlds.worst_conflict() == pytest.approx(max(conflicts), abs=1e-9)


def test_the_factors_multiply_to_the_probability_that_an_assignment_is_allowed(compilation):
    for case, worlds in histories(range(100, 200)):
        logic = worlds.logic
        for group, names in groups(case, worlds):
            blocks = [index for index, scope in enumerate(logic.blocks) if logic.group(scope[0]) == group]
            if not blocks:
                continue
            fixed = [name for name in names if name in case.network]
            every = list(case.worlds(names, skip_network=True))
            tables = [
                dict(zip(product(*map(case.variables.get, logic.blocks[block])), worlds.factor(block), strict=True))
                for block in blocks
            ]
            for states in product(*map(case.variables.get, fixed)):
                chosen = dict(zip(fixed, states, strict=True))
                expected = sum(p for p, allowed in every if any(chosen.items() <= each.items() for each in allowed))
                entries = [
                    table[tuple(map(chosen.get, logic.blocks[block]))]
                    for block, table in zip(blocks, tables, strict=True)
                ]
                assert prod(map(exp, entries)) == pytest.approx(expected, abs=1e-9)


def test_what_is_implicated_is_what_the_minimal_nogoods_hold(compilation):
    for case, worlds in histories(range(200, 300)):
        for group, names in groups(case, worlds):
            held = {each for nogood in case.minimal_nogoods(names) for each in nogood if each[0] != "rule"}
            channels = {(each[2], each[1]) for each in held if each[0] == "claim" and each[2]}
            defaults = {each[1] for each in held if each[1] in case.defaults and (each[0] == "token" or not each[2])}
            assert worlds.implicated(group) == (channels, defaults)
            firm = {channel for channel, vector in case.reports.items() if channel[1] in names and 0 in vector}
            assert set(worlds.firm(group)) == firm


def spelled_out(case, model, environments):
    """The product's environments in the oracle's terms: one for each choice of a source for each claim."""

    def choices(ground):
        if isinstance(ground, Claim):
            focal = frozenset(case.variables[ground.variable][state] for state in ground.states)
            return [("claim", ground.variable, source, focal) for source in ground.sources]
        if isinstance(ground, Pick):
            return [("token", ground.name, model.tokens[ground.name].states[ground.token])]
        return [("rule", model.rules.index(ground))]

    return [frozenset(chosen) for environment in environments for chosen in product(*map(choices, environment))]


def test_labels_are_sound_complete_minimal_and_consistent():
    for case, worlds in histories(range(300, 380)):
        model = worlds.logic.model
        for group, names in groups(case, worlds):
            reasons = Reasons(worlds, group)
            assert set(spelled_out(case, model, reasons.nogoods())) == set(case.minimal_nogoods(names))
            allowed = {each: case.allowed(each, names) for each in case.environments(names)}
            for name in set(names) & set(case.variables):
                for index, state in enumerate(case.variables[name]):
                    holds = {each for each, left in allowed.items() if {values[name] for values in left} == {state}}
                    minimal = {each for each in holds if not any(each - {one} in holds for one in each)}
                    others = set(range(len(case.variables[name]))) - {index}
                    assert set(spelled_out(case, model, reasons.label(name, others))) == minimal
