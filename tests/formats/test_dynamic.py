"""GeNIe's dynamic networks."""

import numpy as np
import pytest

from stream.assess import Assessor
from stream.model import ModelError, load_model
from tests.formats.saving import line_of, read, refusal
from tests.shared import DATA, needs_data


def node(name, numbers="0.5 0.5", parents="", kind="plate", states=("yes", "no"), more=""):
    attribute = f' dynamic="{kind}"' if kind else ""
    listed = "".join(f'<state id="{state}"/>' for state in states)
    return f'<cpt id="{name}"{attribute}>{listed}{more}{table(parents, numbers)}</cpt>\n'


def later(name, parents, numbers="1 0 0 1", order=1):
    return f'<cpt id="{name}" order="{order}">{table(parents, numbers)}</cpt>\n'


def table(parents, numbers):
    return f"<parents>{parents}</parents><probabilities>{numbers}</probabilities>"


def xdsl(nodes, dynamic=""):
    return f'<smile><nodes>\n{nodes}</nodes><dynamic numslices="5">\n{dynamic}</dynamic></smile>'


WEATHER = xdsl(
    node("Place", "0.5 0.3 0.2", kind="", states=("coast", "hills", "desert"))
    + node("Rain", "0.7 0.3 0.4 0.6 0.01 0.99", "Place")
    + node("Umbrella", "0.9 0.1 0.2 0.8", "Rain"),
    later("Rain", "Rain", "0.8 0.2 0.3 0.7  0.6 0.4 0.2 0.8  0.1 0.9 0.01 0.99"),
)


def with_step(folder, text, more="step: 1s"):
    (folder / "network.xdsl").write_text(text)
    (folder / "model.yaml").write_text(f"network: network.xdsl\n{more}")
    return load_model(folder / "model.yaml")


def belief(assessor, second, variable, **readings):
    [update] = assessor.post({"time": 1_700_000_000 + second, "readings": readings})
    return next(iter(update["probabilities"][variable].values()))


def test_plate_nodes_change_and_temporal_parents_vary_fastest(tmp_path):
    model = with_step(tmp_path, WEATHER)
    assert [variable.changes for variable in model.variables.values()] == [False, True, True]
    assessor = Assessor(model)
    belief(assessor, 0, "Rain", Place="hills", Rain="yes")
    assert belief(assessor, 1, "Rain", Umbrella="yes") == pytest.approx(0.6 * 0.9 / (0.6 * 0.9 + 0.4 * 0.2))


def test_several_temporal_parents_keep_their_order(tmp_path):
    chances = np.linspace(0.05, 0.6, 12)
    numbers = " ".join(f"{chance} {1 - chance}" for chance in chances)
    nodes = node("A") + node("B", "0.2 0.3 0.5", states="xyz") + node("C", "1 0 0 1", "A")
    then = read(tmp_path, ".xdsl", xdsl(nodes, later("C", "C B", numbers)))[2].then
    assert then.previous == ("C", "B")
    np.testing.assert_allclose(then.table[..., 0], np.einsum("acb->cba", chances.reshape(2, 2, 3)))


def test_an_anchor_bears_only_on_the_first_step(tmp_path):
    nodes = node("Start", kind="anchor") + node("X", "0.9 0.1 0.2 0.8", "Start") + node("Tick")
    assessor = Assessor(with_step(tmp_path, xdsl(nodes, later("X", "X", "0.7 0.3 0.4 0.6"))))
    assert belief(assessor, 0, "X", Start="yes") == pytest.approx(0.9)
    assert belief(assessor, 1, "X", Tick="yes") == pytest.approx(0.9 * 0.7 + 0.1 * 0.4)


def test_deterministic_and_noisy_max_nodes_have_later_tables_too(tmp_path):
    flip = (
        '<deterministic id="A" order="1"><parents>A</parents><resultingstates>no yes</resultingstates></deterministic>'
    )
    noisy = (
        '<noisymax id="B" order="1"><parents>B</parents><strengths>0 1 0 1</strengths>'
        "<parameters>0.5 0.5 0 1  0.8 0.2 0 1  0 1</parameters></noisymax>"
    )
    a, b = read(tmp_path, ".xdsl", xdsl(node("A") + node("B", "0.5 0.5 0 1", "A"), flip + noisy))
    assert a.then.table.tolist() == [[0, 1], [1, 0]]
    np.testing.assert_allclose(b.then.table[..., 0], [[0.9, 0.8], [0.5, 0]], atol=1e-12)


def test_falling_intervals_are_turned_round_in_both_steps(tmp_path):
    level = node("Level", states=("high", "low"), more="<intervals>20 10 0</intervals>")
    [variable] = read(tmp_path, ".xdsl", xdsl(level, later("Level", "Level", "0.9 0.1 0.3 0.7")))
    assert variable.states == ("low", "high")
    np.testing.assert_allclose(variable.then.table, [[0.7, 0.3], [0.1, 0.9]])


def test_a_later_table_is_part_of_the_hash(tmp_path):
    assert with_step(tmp_path, WEATHER).digest != with_step(tmp_path, WEATHER.replace("0.8 0.2", "0.2 0.8")).digest


def test_it_needs_a_step(tmp_path):
    with pytest.raises(ModelError, match="Rain changes with time, so the model needs a step"):
        with_step(tmp_path, WEATHER, "")
    with pytest.raises(ModelError, match=r"a model file with `network: network\.xdsl` and a step"):
        load_model(tmp_path / "network.xdsl")


@pytest.mark.parametrize(
    ("nodes", "dynamic", "piece", "words"),
    [
        (node("X"), later("X", "X") + later("X", "X", order=2), 'order="2"', "X (order 2)"),
        (node("X") + node("End", "1 0 0 1", "X", "terminal"), "", "End", "End (terminal)"),
        (node("A", kind="anchor") + node("X", "1 0 0 1", "A"), "", '"X"', "X depends on the anchor A"),
        (node("X") + node("Y", "1 0 0 1", "X", ""), "", '"Y"', "Y is off the plate"),
        (node("X") + node("Y", kind=""), later("X", "Y"), "order", "Y is not one"),
        (node("X"), later("Z", "X"), "order", "Z is not one"),
        (node("X"), later("X", ""), "order", "needs temporal parents"),
        (node("X"), later("X", "X X"), "order", "each named once"),
        (node("X"), later("X", "X") + later("X", "X", "0 1 0 1"), "0 1 0 1", "two tables"),
        (node("X"), later("X", "X", "1 0 0.5 0.2"), "order", "sums to 0.7"),
        (node("X"), '<noisyadder id="X" order="1"/>', "order", "X (noisy adder)"),
    ],
)
def test_refused_by_name(tmp_path, nodes, dynamic, piece, words):
    error = refusal(tmp_path, ".xdsl", text := xdsl(nodes, dynamic))
    assert words in error.cause
    assert error.place.line == line_of(text, piece)


@needs_data
def test_the_latch_is_set_holds_and_is_reset(tmp_path):
    assessor = Assessor(with_step(tmp_path, (DATA / "formats/dynamic-latch.xdsl").read_text()))
    pressed = ["", "", "", "S", "", "", "R", "", ""]
    output = [
        belief(assessor, second, "NOR1", R=str(button == "R"), S=str(button == "S"))
        for second, button in enumerate(pressed)
    ]
    assert output == [0, 0, 0, 1, 1, 1, 0, 0, 0]
