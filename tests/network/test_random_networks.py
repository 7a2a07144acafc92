"""Whatever is posted, replaced, retracted and assumed, in whatever order, the answers are brute force's."""

import numpy as np
import pytest

from stream.network import Network
from tests.network.brute_force import BruteForce, log
from tests.network.models import random_model, random_table


def agree(ours, theirs):
    if theirs is None:
        assert ours is None
    else:
        np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-300)


def change(random, inference, oracle, names, zeros, tiny):
    name = str(random.choice(names))
    likelihood = random_table(random, (len(oracle.model.network[name].states),), zeros / 2, tiny)
    kind = random.integers(6)
    if kind == 0:
        inference.observe(name, None)
        oracle.likelihoods.pop(name, None)
    elif kind == 1:
        oracle.likelihoods[name] = log(likelihood) * (5 if tiny else 1) + random.normal() * 1000
        inference.observe_log(name, oracle.likelihoods[name].tolist())
    elif kind == 2 and oracle.levels:
        name = str(random.choice(list(oracle.levels)))
        ladder = oracle.model.defaults[name]
        oracle.levels[name] = ladder[random.integers(len(ladder))]
        inference.assume(name, oracle.levels[name])
    elif kind == 3 and oracle.scopes:
        index = int(random.integers(len(oracle.scopes)))
        shape = [len(oracle.model.network[name].states) for name in oracle.scopes[index]]
        oracle.weights[index] = log(random_table(random, shape, zeros / 2, tiny))
        inference.weigh(index, oracle.weights[index].ravel().tolist())
    else:
        oracle.likelihoods[name] = log(likelihood)
        inference.observe(name, likelihood.tolist())


def check_sensitivities(random, network, inference, oracle, name):
    state = None if random.random() < 0.5 else int(random.integers(len(oracle.model.network[name].states)))
    own_report, candidates = bool(random.integers(2)), list(oracle.levels)
    expected = [oracle.sensitivity(name, candidate, state, own_report) for candidate in candidates]
    assert inference.sensitivities(name, candidates, state, own_report) == pytest.approx(expected, abs=1e-9)


def check_relevance(network, oracle, name):
    before = oracle.belief(name)
    for default in set(oracle.levels) - set(network.relevant(name, oracle.likelihoods)):
        for level in (*oracle.model.defaults[default], oracle.levels[default]):
            oracle.levels[default] = level
            if before is not None and (after := oracle.belief(name)) is not None:
                agree(after, before)


def check_most_probable(inference, oracle):
    joint, found = oracle.joint(), inference.most_probable()
    if joint.max() == -np.inf:
        assert found is None
    else:
        assert joint[tuple(found[0][name] for name in oracle.names)] == pytest.approx(joint.max(), abs=1e-9)
        assert found[1] == pytest.approx(np.exp(joint.max() - oracle.log_evidence()), rel=1e-9)


def check(random, network, inference, oracle, name):
    kind = random.integers(7)
    if kind == 0:
        agree(inference.marginal(name), oracle.belief(name))
    elif kind == 1:
        agree(inference.prediction(name), oracle.belief(name, without=name))
    elif kind == 2:
        assert inference.log_evidence() == pytest.approx(oracle.log_evidence(), abs=1e-9)
    elif kind == 3:
        check_sensitivities(random, network, inference, oracle, name)
    elif kind == 4:
        check_relevance(network, oracle, name)
    elif kind == 5:
        check_most_probable(inference, oracle)
    else:
        possible = oracle.log_evidence() > -np.inf
        agree(inference.watched(), [p for name in network.watched for p in oracle.belief(name)] if possible else None)


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.parametrize(
    ("states", "zeros", "tiny"), [(3, 0, 0), (4, 0.5, 0), (3, 0.2, 0.4), (14, 0.3, 0), (9, 0, 0.1)]
)
def test_answers_are_those_of_brute_force(seed, states, zeros, tiny, monkeypatch):
    if seed % 2:
        monkeypatch.setattr("stream.network.runner.SHARED_TIME", 0)
    random = np.random.default_rng([seed, states])
    model = random_model(random, states, zeros, tiny)
    names = list(model.network)
    scopes = [tuple(random.permutation(names)[: random.integers(1, 4)].tolist()) for _ in range(random.integers(3))]
    network = Network(model, scopes)
    pirs = [(network.inference(), BruteForce(model, scopes)) for _ in range(2)]
    for turn in range(60):
        known = names[: 1 + turn // 6]
        if random.random() < 0.7:
            network.expect(known[-1])
        inference, oracle = pirs[int(random.random() < 0.2)]
        for _ in range(random.integers(3)):
            change(random, inference, oracle, known, zeros, tiny)
        check(random, network, inference, oracle, str(random.choice(known)))
