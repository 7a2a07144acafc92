"""Files that other tools wrote, against pyAgrum and against each other."""

import gzip
from functools import cache

import numpy as np
import pyagrum
import pytest

from stream.model.errors import ModelError
from stream.model.formats import read_network, write_bif
from tests.formats.saving import read
from tests.shared import DATA, needs_data

SINGLE_PRECISION = 1e-6
NETWORKS = "alarm andes asia barley child diabetes hailfinder insurance munin munin1 pigs water win95pts".split()  # noqa: SIM905


@cache
def public(name):
    return {variable.name: variable for variable in read_network(DATA / name)}


def assert_agrees_with_pyagrum(variables, network, tolerance=SINGLE_PRECISION):
    assert {variable.name for variable in variables} == network.names()
    for variable in variables:
        assert len(variable.states) == network.variable(variable.name).domainSize()
        table = network.cpt(variable.name).reorganize([variable.name, *reversed(variable.parents)]).toarray()
        np.testing.assert_allclose(variable.table, table / table.sum(axis=-1, keepdims=True), atol=tolerance)


def assert_same_tables(first, second, names=None):
    names = names or {name: name for name in first}
    assert set(names.values()) == set(second)
    for name, variable in first.items():
        other = second[names[name]]
        axes = [other.parents.index(names[parent]) for parent in variable.parents]
        np.testing.assert_allclose(variable.table, other.table.transpose([*axes, len(axes)]), atol=1e-12)


@needs_data
@pytest.mark.parametrize("name", NETWORKS)
def test_bnlearn_networks(tmp_path, name):
    text = gzip.decompress((DATA / f"networks/{name}.bif.gz").read_bytes()).decode()
    if name == "child":  # pyAgrum refuses its state names
        for odd, plain in {"<": "lt", ">=": "ge", "5-12": "mid", "12+": "top", "/": "_", "p.": "p", "0-3": "a"}.items():
            text = text.replace(odd, plain)
        text = text.replace("4-10", "b").replace("11-30", "c").replace("7.5", "7")
    (tmp_path / "plain.bif").write_text(text)
    variables = list(public(f"networks/{name}.bif.gz").values())
    assert_agrees_with_pyagrum(variables, pyagrum.loadBN(str(tmp_path / "plain.bif")))


@needs_data
@pytest.mark.parametrize("name", ["alarm.bifxml", "dog.bifxml", "alarm.net"])
def test_files_that_pyagrum_reads(name):
    assert_agrees_with_pyagrum(public(f"formats/{name}").values(), pyagrum.loadBN(str(DATA / "formats" / name)))


# alarm.bifxml is not here: it names the parents of nine tables in another order than their numbers were laid out for,
# so it is another network, to pyAgrum as well.
@needs_data
@pytest.mark.parametrize(
    ("network", "other"), [("alarm", "alarm.net"), ("asia", "Asia.dne"), ("asia", "Asia.xdsl"), ("water", "Water.xdsl")]
)
def test_the_same_network_in_another_format(network, other):
    assert_same_tables(public(f"networks/{network}.bif.gz"), public(f"formats/{other}"))


@needs_data
def test_hugins_asia():
    asia = public("networks/asia.bif.gz")
    assert_same_tables(asia, public("formats/hugin-asia.net"), {name: name[0].upper() for name in asia})


@needs_data
def test_logical_gates():
    gates = public("formats/Logical Gates.xdsl")
    true = {gate: gates[f"Logical_{gate}"].table[..., 0].tolist() for gate in ("OR", "AND", "XOR")}
    assert true == {"OR": [[1, 1], [1, 0]], "AND": [[1, 0], [0, 0]], "XOR": [[0, 1], [1, 0]]}


@needs_data
def test_cancer_gives_the_belief_that_netica_saved_with_it():
    cancer = public("formats/Cancer.dne")
    assert list(cancer) == ["Pollution", "Smoker", "Cancer", "Xray", "Dyspnoea"]
    belief = np.einsum("p,s,psc,cx->x", *(cancer[name].table for name in ("Pollution", "Smoker", "Cancer", "Xray")))
    assert belief.tolist() == pytest.approx([0.209443, 0.790557])


@needs_data
@pytest.mark.parametrize(
    ("name", "named"),
    [
        ("Umbrella.xdsl", r"Umbrella \(decision\), Hapiness \(utility\)\."),
        ("Continuous Test.xdsl", r"PropLongLived \(continuous\), .* DistLongLived \(continuous\)\."),
    ],
)
def test_refused_by_name(name, named):
    with pytest.raises(ModelError, match=named):
        public(f"formats/{name}")


@needs_data
@pytest.mark.parametrize("name", ["child", "hailfinder", "water"])
def test_export_reads_back(tmp_path, name):
    original = public(f"networks/{name}.bif.gz")
    again = {variable.name: variable for variable in read(tmp_path, ".bif", write_bif(original.values(), name))}
    assert [each.states for each in again.values()] == [each.states for each in original.values()]
    assert_same_tables(original, again)


@pytest.mark.parametrize("suffix", [".bif", ".net", ".bifxml"])
def test_what_pyagrum_saves_and_what_it_makes_of_our_export(tmp_path, suffix):
    pyagrum.initRandom(1)
    network = pyagrum.fastBN("a{x|y|z}->c[4]<-b[2]; c->d{1|4|9}<-a; e")
    pyagrum.saveBN(network, str(tmp_path / f"saved{suffix}"))
    variables = read_network(tmp_path / f"saved{suffix}")
    assert_agrees_with_pyagrum(variables, network, 1e-5)
    (tmp_path / "ours.bif").write_text(write_bif(variables, "ours"))
    assert_agrees_with_pyagrum(variables, pyagrum.loadBN(str(tmp_path / "ours.bif")))


def test_pyagrums_xdsl_is_refused_where_its_order_of_parents_matters(tmp_path):
    pyagrum.saveBN(pyagrum.fastBN("a->c<-b"), str(tmp_path / "saved.xdsl"))
    with pytest.raises(ModelError, match="c's table could be read two ways"):
        read_network(tmp_path / "saved.xdsl")


@pytest.mark.parametrize("suffix", [".net", ".xdsl", ".bifxml"])
def test_pyagrums_intervals_bring_their_bins(tmp_path, suffix):
    pyagrum.saveBN(pyagrum.fastBN("c[-1.5,2,3,10]"), str(tmp_path / f"saved{suffix}"))
    assert read_network(tmp_path / f"saved{suffix}")[0].bins == (2, 3)
