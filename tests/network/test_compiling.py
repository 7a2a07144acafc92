"""When programs are compiled, and which networks are refused."""

import os
import subprocess
import sys

import numpy as np
import pytest

from stream.model import ModelError
from stream.network import Network
from stream.network.programs import FREE_REFITS
from tests.network.models import grid, model_of, sensors, variable
from tests.shared import ROOT


def test_variables_named_one_at_a_time_cost_few_compiles_and_end_up_fitted():
    network = Network(sensors(60, accuracy=0.51))
    inference = network.inference()
    for number in range(60):
        network.expect(f"sensor{number}")
        inference.observe(f"sensor{number}", [1, 0])
        odds = 3 / 7 * (0.51 / 0.49) ** (number + 1)
        assert inference.watched()[0] == pytest.approx(odds / (1 + odds))
    assert network.programs.fits == 1 + FREE_REFITS
    for _ in range(50_000):
        inference.watched()
    assert network.programs.fits == 2 + FREE_REFITS
    assert network.programs.fitted.lacks.bit_count() == 1  # The cause.


def test_trying_every_variable_leaves_the_fitted_program_alone():
    network = Network(sensors(100))
    network.expect("sensor0")
    inference = network.inference()
    inference.observe("sensor0", [1, 0])
    before, fitted = inference.watched(), network.programs.fitted
    for number in range(1, 100):
        assert inference.marginal(f"sensor{number}")[0] == pytest.approx(before[0] * 0.99 + before[1] * 0.01)
        inference.observe(f"sensor{number}", [0, 1])
        assert inference.watched() == pytest.approx([0.3, 0.7])
        inference.observe(f"sensor{number}", None)
    assert inference.watched() == before
    assert network.programs.fitted is fitted
    assert network._runner._last_inputs is not None  # The last answer came from the fitted program.


def test_the_same_network_compiles_to_the_same_bits():
    def answers():
        inference = Network(grid(5, 3, np.random.default_rng(0))).inference()
        inference.observe("g4_4", [0.2, 0.5, 0.9])
        return inference.watched()

    assert answers() == answers()


def test_an_empty_network_is_always_possible():
    inference = Network(model_of([])).inference()
    assert (inference.watched(), inference.log_evidence(), inference.most_probable()) == ((), 0, ({}, 1))


def test_an_unknown_variable_is_an_error_that_changes_nothing():
    inference = Network(sensors(1)).inference()
    with pytest.raises(KeyError):
        inference.marginal("nothing")
    assert inference.watched() == pytest.approx([0.3, 0.7])


@pytest.mark.parametrize(("side", "states"), [(12, 5), (40, 3)])
def test_a_dense_network_is_refused_with_its_size_and_the_variables_to_blame(side, states, monkeypatch):
    monkeypatch.setattr("stream.network.planning.MAX_MOVES", 1_000_000)
    with pytest.raises(
        ModelError, match=r"would need .* GB, and the limit is 2.0 GB. These \d+ variables .*: g\d+_\d+, "
    ):
        Network(grid(side, states, np.random.default_rng(0)))


def test_further_factors_count_towards_the_limit():
    model = model_of([variable(f"v{number}", [], [0.5, 0.5]) for number in range(60)])
    assert Network(model).size.largest_table == 2
    with pytest.raises(ModelError, match="too densely connected"):
        Network(model, [(f"v{one}", f"v{other}") for one in range(60) for other in range(one)])
    with pytest.raises(ModelError, match="These 60 variables"):
        Network(model, [tuple(model.network)])


def test_it_is_cold_until_the_kernels_are_on_disk(tmp_path):
    def cold(**settings):
        command = [sys.executable, "-c", "import stream.network as network; print(network.is_cold())"]
        return subprocess.check_output(command, cwd=ROOT, env=os.environ | settings, text=True).strip()

    Network(sensors(1)).inference().watched()
    assert (cold(), cold(NUMBA_CACHE_DIR=str(tmp_path))) == ("False", "True")
