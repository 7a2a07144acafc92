"""What is particular to each format."""

from itertools import permutations, product
from math import prod

import numpy as np
import pytest

from stream.model.formats.noisy import noisy_max
from tests.formats.saving import assert_same, joined, lawn, line_of, read, refusal, saved

HEAD = saved(lawn(), ".bif").partition("probability ( Lawn")[0]
SWITCH = '<cpt id="A"><state id="on"/><state id="off"/><probabilities>0.5 0.5</probabilities></cpt>'


def xdsl(nodes, rest=""):
    return f"<smile><nodes>{SWITCH}\n{nodes}</nodes>{rest}</smile>"


def dne(nodes):
    return f"bnet n {{ node A {{ states = (on, off); probs = (0.5, 0.5); }};\n{nodes} }};"


def net(nodes):
    return f'net {{}} node A {{ states = ("on" "off"); }} potential (A) {{ data = (0.5 0.5); }}\n{nodes}'


def test_bif_rows_come_in_any_order(tmp_path):
    for order in list(permutations(lawn()[2].rows.items()))[::37]:
        nodes = [*lawn()[:2], lawn()[2]._replace(rows=dict(order))]
        assert_same(read(tmp_path, ".bif", saved(nodes, ".bif")), lawn())


@pytest.mark.parametrize(
    "block",
    [
        'probability ("Lawn" "Rain" "Hose") { table .81 .92 .99 .03 .55 .86  .19 .08 .01 .97 .45 .14; }',
        "probability(Lawn|Rain,Hose){(yes,off).81,.19;(yes low).92 .08;default .99,.01;(no,off).03,.97;"
        "( no , /* ) */ low ) .55, // )\n .45; (no, high) .86, .14;};",
    ],
)
def test_bif_tables_and_defaults(tmp_path, block):
    assert_same(read(tmp_path, ".bif", HEAD + block), lawn())


@pytest.mark.parametrize(
    "states", [("<5", ">=5"), ("0", "1"), ("a/b", "Transp."), ("very low", "high"), ("(0_1]", "[1_2)"), ("é", "12+")]
)
def test_bif_states_need_no_quotes(tmp_path, states):
    a, b = states
    text = f"""variable A {{ type discrete[2] {{{a}, {b}}}; }} variable B {{ type discrete[2] {{x y}}; }}
        probability (A) {{ table 0.5, 0.5; }} probability (B | A) {{ ({b}) 0, 1; ({a}) 1, 0; }}"""
    first, second = read(tmp_path, ".bif", text)
    assert first.states == states
    assert second.table.tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('("no", "low")', "(no, lo)", "Hose has no state 'lo'; its states are off, low, high."),
        ('("no", "low")', "(no)", "Lawn has 2 parents, but this row names 1."),
        ("[ 3 ]", "[ 4 ]", "Hose is said to have 4 states, but lists 3."),
        ("variable Hose", "varible Hose", "or 'network' or 'probability' or 'variable'"),
    ],
)
def test_bif_mistakes(tmp_path, old, new, cause):
    text = saved(lawn(), ".bif").replace(old, new)
    error = refusal(tmp_path, ".bif", text)
    assert cause in error.cause
    assert error.place.line == line_of(text, new)


def strongest_effect(causes, leak, index):
    """By brute force: each cause draws its own effect, and the one nearest the front wins."""
    rows, result = [cause[state] for cause, state in zip(causes, index, strict=True)] + [leak], [0] * len(leak)
    for effects in product(range(len(leak)), repeat=len(rows)):
        result[min(effects)] += prod(row[effect] for row, effect in zip(rows, effects, strict=True))
    return result


@pytest.mark.parametrize("sizes", [(), (2,), (3, 2), (2, 4, 3)])
@pytest.mark.parametrize("width", [2, 4])
def test_noisy_max_agrees_with_brute_force(sizes, width):
    random = np.random.default_rng(0)
    causes, leak = [random.dirichlet([1] * width, size) for size in sizes], random.dirichlet([1] * width)
    table = noisy_max("X", causes, leak)
    for index in np.ndindex(*sizes):
        assert table[index].tolist() == pytest.approx(strongest_effect(causes, leak, index), abs=1e-14)


NOISY = """<cpt id="B"><state id="x"/><state id="y"/><state id="z"/><probabilities>.2 .3 .5</probabilities></cpt>
<noisymax id="N"><state id="high"/><state id="low"/><state id="none"/><parents>A B</parents>
<strengths>0 1 2 0 1</strengths><parameters>.5 .25 .25  0 0 1
.7 .2 .1  .1 .3 .6  0 0 1
.01 .04 .95</parameters></noisymax>"""


def test_genie_lists_noisy_max_parameters_in_order_of_strength(tmp_path):
    table = read(tmp_path, ".xdsl", xdsl(NOISY))[2].table
    causes = [[[0.5, 0.25, 0.25], [0, 0, 1]], [[0.1, 0.3, 0.6], [0, 0, 1], [0.7, 0.2, 0.1]]]
    for index in np.ndindex(2, 3):
        assert table[index].tolist() == pytest.approx(strongest_effect(causes, [0.01, 0.04, 0.95], index))


@pytest.mark.parametrize(
    ("old", "new", "cause"), [("2 0 1", "2 0 0", "each state of B once"), (".7 .2", ".7 .7", "Row 3 of N's parameters")]
)
def test_genie_noisy_max_mistakes(tmp_path, old, new, cause):
    text = xdsl(NOISY.replace(old, new))
    error = refusal(tmp_path, ".xdsl", text)
    assert cause in error.cause
    assert error.place.line == line_of(text, new)


NOT = '<deterministic id="D"><state id="t"/><state id="f"/><parents>A</parents><resultingstates>{}</resultingstates>'
DETERMINED = [
    (".xdsl", xdsl(NOT + "</deterministic>").format),
    (
        ".dne",
        lambda rows: dne(f"node D {{ states = (t, f); parents = (A); functable = ({joined(rows.split(), ',')}); }};"),
    ),
]


@pytest.mark.parametrize(("suffix", "text"), DETERMINED)
def test_deterministic_nodes(tmp_path, suffix, text):
    assert read(tmp_path, suffix, text("f t"))[1].table.tolist() == [[0, 1], [1, 0]]
    assert "no state 'x'; its states are t, f" in refusal(tmp_path, suffix, text("f x")).cause
    assert "needs 2 resulting states" in refusal(tmp_path, suffix, text("f")).cause


@pytest.mark.parametrize(
    "body",
    [
        "states = (t, f); functable = (#1, #0);",
        "states = (t, f); probs = (#1, 1, 0);",
        "states = (t, f); probs = ((f), (1, @imposs));",
        "discrete = TRUE; levels = (5, 7); functable = (7.0, 5);",
        "discrete = FALSE; levels = (0, 10, INFINITY); functable = (10, 9.5);",
    ],
)
def test_netica_gives_a_state_by_name_number_or_value(tmp_path, body):
    assert read(tmp_path, ".dne", dne(f"node D {{ parents = (A); {body} }};"))[1].table.tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("suffix", "text", "states"),
    [
        (".dne", dne("node X { numstates = 2; probs = (1, 0); };"), ("state0", "state1")),
        (".dne", dne('node X { statetitles = (, "Year 5"); probs = (1, 0); };'), ("state0", "Year 5")),
        (".dne", dne("node X { discrete = TRUE; levels = (2020, 2030); probs = (1, 0); };"), ("2020", "2030")),
        (".dne", dne("define node B { states = (t, f); }; node X (B) { probs = (1, 0); };"), ("t", "f")),
        (".net", net("node X { states = (a b); } potential (X |) { data = (1 0); }"), ("a", "b")),
        (
            ".net",
            net('discrete node X {states=("" ""); subtype=number; state_values=(2 4);} potential (X) {data=(1 0);}'),
            ("2", "4"),
        ),
        (
            ".dne",
            dne('node X { statetitles = ("very \\\r\n\t\thot", "a\\\\"); probs = (1, 0); };'),
            ("very hot", "a\\"),
        ),
        (".oobn", "class C { outputs = (X); node X { states = (a b); } potential (X) { data = (1 0); } }", ("a", "b")),
        (".net", "class C { inputs = (); node X { states = (a b); } potential (X) { data = (1 0); } }", ("a", "b")),
    ],
)
def test_states_named_in_other_ways(tmp_path, suffix, text, states):
    variable = read(tmp_path, suffix, text)[-1]
    assert (variable.states, variable.bins) == (states, None)


def with_intervals(suffix, edges, states=("", "", "")):
    if suffix == ".xdsl":
        named = joined(f'<state id="{state}"/>' if state else "<state/>" for state in states)
        return xdsl(f'<cpt id="X">{named}<intervals>{edges}</intervals><probabilities>.2 .3 .5</probabilities></cpt>')
    if suffix == ".net":
        named = joined(f'"{state}"' for state in states)
        node = f"node X {{ states = ({named}); subtype = interval; state_values = ({edges}); }}"
        return net(node + "potential (X) { data = (.2 .3 .5); }")
    named = f"states = ({joined(states, ',')});" * any(states)
    return dne(f"node X {{ discrete = FALSE; {named} levels = ({edges.replace(' ', ',')}); probs = (.2, .3, .5); }};")


@pytest.mark.parametrize("suffix", [".xdsl", ".net", ".dne"])
def test_interval_nodes_bring_their_bins(tmp_path, suffix):
    named = read(tmp_path, suffix, with_intervals(suffix, "0 40 70.5 100", ["low", "mid", "high"]))[1]
    assert (named.states, named.bins) == (("low", "mid", "high"), (40, 70.5))
    unnamed = read(tmp_path, suffix, with_intervals(suffix, "-INFINITY -1 1e3 infinity"))[1]
    assert (unnamed.states, unnamed.bins) == (("<-1", "-1 to 1000", ">=1000"), (-1, 1000))
    point = read(tmp_path, suffix, with_intervals(suffix, "0 0 5 9"))[1]
    assert (point.states[0], np.digitize([0, 1e-300, 5], point.bins).tolist()) == ("0", [0, 1, 2])
    for edges in ("0 5 3 9", "0 5 9", "0 nan 5 9", "0 a b 9"):
        assert "X" in refusal(tmp_path, suffix, with_intervals(suffix, edges, "abc")).cause


def test_falling_intervals_are_turned_round_in_every_table(tmp_path):
    nodes = """node X { discrete = FALSE; states = (hot, warm, cold); levels = (90, 30, 10, 0); probs = (.2, .3, .5); };
        node Y { states = (a, b); parents = (X); functable = (a, b, b); };
        node Z { discrete = FALSE; levels = (9, 5, 0); parents = (A); functable = (7, 1); };"""
    _, x, y, z = read(tmp_path, ".dne", dne(nodes))
    assert (x.states, x.bins, x.table.tolist()) == (("cold", "warm", "hot"), (10, 30), [0.5, 0.3, 0.2])
    assert y.table.tolist() == [[0, 1], [0, 1], [1, 0]]
    assert (z.states, z.table.tolist()) == (("0 to 5", "5 to 9"), [[0, 1], [1, 0]])


@pytest.mark.parametrize(
    ("suffix", "text", "kind"),
    [
        (".xdsl", xdsl('<decision id="X"/>'), "decision"),
        (".xdsl", xdsl('<utility id="X"/>'), "utility"),
        (".xdsl", xdsl('<mau id="X"/>'), "utility"),
        (".xdsl", xdsl('<equation id="X"/>'), "continuous"),
        (".xdsl", xdsl('<noisyadder id="X"/>'), "noisy adder"),
        (".net", net("decision X {}"), "decision"),
        (".net", net("discrete decision X {}"), "decision"),
        (".net", net("utility X {}"), "utility"),
        (".net", net("continuous decision X {}"), "continuous"),
        (".net", net("discrete function X {}"), "function"),
        (".net", net("temporal node X {}"), "temporal"),
        (".net", net("instance X : Pump (a = A; b = B) {}"), "instance"),
        (".dne", dne("node X { kind = DECISION; };"), "decision"),
        (".dne", dne("node X { kind = UTILITY; };"), "utility"),
        (".dne", dne("node X { kind = NATURE; discrete = FALSE; };"), "continuous"),
        (".dne", dne("node X { parents = (X); delays = ((1)); };"), "temporal"),
        (".dne", dne("node X { kind = CONSTANT; }; node Y { parents = (X); };"), "constant"),
        (".xmlbif", '<BIF><NETWORK>\n<VARIABLE TYPE="decision"><NAME>X</NAME></VARIABLE></NETWORK></BIF>', "decision"),
        (".xmlbif", '<bif><network>\n<variable type="utility"><name>X</name></variable></network></bif>', "utility"),
        (".bif", "\nvariable X { type continuous; }", "continuous"),
    ],
)
def test_other_kinds_of_node_are_refused_by_name(tmp_path, suffix, text, kind):
    error = refusal(tmp_path, suffix, text)
    assert f"these are not: X ({kind})." in error.cause
    assert error.place.line == 2


@pytest.mark.parametrize(
    ("suffix", "text", "advice"),
    [
        (".dne", dne('node X { states = (a, b); equation = "X (A) = A"; };'), "Equation to Table"),
        (".dne", dne("node X { states = (a, b); };"), "X has no table"),
        (".dne", dne("node X { states = (a, b); probs = (@undef, @undef); };"), "@undef"),
        (".net", net("node X { states = (a b); } potential (X) { model_data = (1); }"), "generate the table"),
        (".net", net("node X { states = (a b); } potential (X A) { data = (1 0 0 0); }"), "for one node"),
        (".net", "class A {} class B {}", "several classes"),
        (".xmlbif", "<BIF><NETWORK><PROBABILITY/></NETWORK></BIF>", "XMLBIF 0.3"),
        (".xml", "<smile/>", "not XMLBIF"),
    ],
)
def test_what_cannot_be_read_comes_with_advice(tmp_path, suffix, text, advice):
    assert advice in refusal(tmp_path, suffix, text).cause
