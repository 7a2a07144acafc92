"""What a model file says about time: the shorthands, the mistakes, and how the commands show it."""

from math import exp, factorial

import numpy as np
import pytest
from click.testing import CliRunner

from stream.assess import Assessor
from stream.cli import main
from stream.model import ModelError, parse_model
from tests.shared import ROOT

EXAMPLE = ROOT / "examples" / "intrusion"
MIDNIGHT = 1_767_225_600
STEP = "step: 10m\n"
FIXED = "variables:\n  F: {states: [yes, no], table: [0.5, 0.5]}\n"
KEEPS = "{states: [yes, no], table: [0.5, 0.5], then: {previous: [X], table: {yes: [0.9, 0.1], no: [0.1, 0.9]}}}"
CHANGING = FIXED + f"  X: {KEEPS}\n"


def entry(text):
    return f"{STEP}{FIXED}  X: {{{text}}}\n"


def variable(text):
    return parse_model(entry(text)).variables["X"]


def two_states(up, down):
    """After one step, of a chain whose states last so many steps on average."""
    share, kept = up / (up + down), exp(-1 / up - 1 / down)
    stays, comes = share + (1 - share) * kept, share * (1 - kept)
    return np.array([[stays, 1 - stays], [comes, 1 - comes]])


@pytest.mark.parametrize(("up", "down", "steps"), [("1h", "5h", (6, 30)), ("1s", "3s", (1 / 600, 3 / 600))])
def test_lasts_is_a_chain_in_continuous_time_that_starts_in_its_long_run(up, down, steps):
    x = variable(f"states: [up, down], lasts: {{up: {up}, down: {down}}}")
    np.testing.assert_allclose(x.then.table, two_states(*steps), rtol=1e-9)
    np.testing.assert_allclose(x.table, np.array(steps) / sum(steps), rtol=1e-9)


def test_lasts_goes_by_state_and_then_by_parent():
    x = variable("states: [up, down], parents: [F], lasts: {up: {yes: 1h, no: 10h}, down: 20m}")
    for parent, up in enumerate((6, 60)):
        np.testing.assert_allclose(x.then.table[:, parent], two_states(up, 2), rtol=1e-9)


def test_becomes_leads_through_the_states_and_forever_ends_there():
    x = variable(
        "states: [new, worn, failed], table: [1, 0, 0], lasts: {failed: forever, '*': 20m},"
        "becomes: {new: worn, worn: failed}"
    )
    none, one = (exp(-0.5) * 0.5**count / factorial(count) for count in (0, 1))
    np.testing.assert_allclose(x.then.table, [[none, one, 1 - none - one], [0, none, 1 - none], [0, 0, 1]], atol=1e-12)


@pytest.mark.parametrize(("becomes", "share"), [("{}", 0.5), ("{a: {b: 0.2, c: 0.8}}", 0.2)])
def test_the_next_state_is_drawn_from_a_row(becomes, share):
    x = variable(f"states: [a, b, c], table: [1, 0, 0], lasts: {{a: 10m, '*': forever}}, becomes: {becomes}")
    left = 1 - exp(-1)
    np.testing.assert_allclose(x.then.table[0], [1 - left, left * share, left * (1 - share)])


def test_happens_is_a_poisson_process_that_is_otherwise_quiet():
    x = variable("states: [quiet, alarm], parents: [F], happens: {state: alarm, every: {yes: 30m, no: never}}")
    np.testing.assert_allclose(x.table, [[exp(-1 / 3), 1 - exp(-1 / 3)], [1, 0]])
    assert (x.changes, x.otherwise) == (True, 0)


def test_with_the_shorthands_the_answer_barely_depends_on_the_step():
    def story(step):
        text = (EXAMPLE / "model.yaml").read_text().replace("step: 10m", f"step: {step}")
        assessor, beliefs = Assessor(parse_model(text)), []
        for minute, name, state in [
            (0, "Exposure", "internet"),
            (62, "IDS", "alert"),
            (80, "Beacon", "seen"),
            (97, "IDS", "alert"),
            (127, "IDS", "alert"),
            (247, "Login", "usual"),
        ]:
            assessor.post({"time": MIDNIGHT + 60 * minute, "variable": name, "state": state})
            beliefs.append(assessor.status("intrusion")["probabilities"]["Compromised"]["yes"])
        return beliefs

    finest = story("1m")
    assert max(finest) > 0.8 and finest[-1] < 0.2
    assert story("5m") == pytest.approx(finest, abs=0.02)
    # Coarse for alerts that come every 40 minutes.
    assert story("15m") == pytest.approx(finest, abs=0.08)


@pytest.mark.parametrize(("offset", "belief"), [("0", 0.9), ("5m", 1), ("25m", 1)])
def test_offset_moves_the_edges_of_the_steps(offset, belief):
    assessor = Assessor(parse_model(f"{STEP}offset: {offset}\n{CHANGING}"))
    assessor.post({"time": MIDNIGHT + 9 * 60, "variable": "X", "state": "yes"})
    [update] = assessor.post({"time": MIDNIGHT + 11 * 60, "variable": "F", "state": "yes"})
    assert update["probabilities"]["X"]["yes"] == pytest.approx(belief)


def chains(count):
    return "".join(f"  X{n}: {KEEPS.replace('[X]', f'[X{n}]')}\n" for n in range(count))


def fixed_causes(count):
    cause = "  F{0}: {{states: [a, b], table: [0.5, 0.5]}}\n"
    effect = "  E{0}: {{states: [a, b], fresh: true, parents: [F{0}], table: {{a: [1, 0], b: [0, 1]}}}}\n"
    return "".join((cause + effect).format(n) for n in range(count))


TWO = "states: [a, b], "
EVEN = TWO + "table: [0.5, 0.5], "


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (CHANGING, None, "X changes with time, so the model needs a step"),
        (FIXED + "  X: {states: [a, b], lasts: 1h}", 3, "X changes with time, so the model needs a step"),
        (FIXED + "  X: {states: [a, b], happens: {state: a, every: 1h}}", 3, "needs a step"),
        (FIXED + "rewind: 1h", 3, "rewind needs a step"),
        (FIXED + "offset: 1h", 3, "offset needs a step"),
        (CHANGING + "step: 0s", 4, "longer than 0"),
        (CHANGING + "step: 1s\nrewind: 2h", 5, "rewind is 7,200 steps, and the limit is 4,096"),
        (STEP + CHANGING.replace("[X]", "[F]"), 4, "F is fixed, so it has no previous copy"),
        (STEP + CHANGING.replace("[X]", "[Y]"), 4, "'Y' is not a variable with a table"),
        (STEP + CHANGING.replace("[X]", "[X, X]"), 4, "named twice"),
        (STEP + CHANGING.replace(", no: [0.1, 0.9]", ""), 4, "X=no is missing"),
        (STEP + CHANGING + "defaults: {X: yes}", 5, "Put the default on a fixed parent"),
        (
            STEP + CHANGING + "tokens: {t: 0.5}\nrules:\n  - {name: tie, if: {t: yes}, then: {X: yes}}",
            7,
            "tie would tie every step of X to t",
        ),
        (STEP + "variables:\n" + chains(11), None, "There are 2,048 of those, and the limit is 1,024"),
        (
            STEP + "variables:\n" + chains(1) + fixed_causes(12),
            None,
            "There are 8,192 of those, and the limit is 4,096",
        ),
        (
            entry(EVEN + "then: {previous: [X], table: {'*': [0, 1]}}")
            + "rules:\n  - {if: {X: b}, then: contradiction}",
            None,
            "the rules allow no next step",
        ),
        (entry(EVEN + "otherwise: a"), 4, "X is fixed, so it has no steps for `otherwise`"),
        (entry(EVEN + "fresh: true, otherwise: c"), 4, "X has no state 'c'"),
        (entry(TWO + "fresh: true"), 4, "needs a table for its first step"),
        (entry(EVEN + "fresh: true, lasts: 1h"), 4, "both `fresh` and `lasts`"),
        (entry(EVEN + "becomes: {a: b}"), 4, "`becomes` goes with `lasts`"),
        (entry(TWO + "lasts: 1h, becomes: {a: a}"), 4, "never itself"),
        (entry(TWO + "lasts: {a: 1h}"), 4, "needs an entry here for X=b"),
        (entry(TWO + "lasts: {a: 1h, b: 0s}"), 4, "longer than 0"),
        (entry(TWO + "lasts: soon"), 4, "'soon' is not a duration"),
        (entry(TWO + "lasts: {a: 1h, b: forever}"), 4, "needs a table for its first step"),
        (entry("states: [a], lasts: 1h"), 4, "`lasts` needs from 2"),
        (entry("states: [a, b, c], happens: {state: a, every: 1h}"), 4, "two states and no table"),
        (entry(EVEN + "happens: {state: a, every: 1h}"), 4, "two states and no table"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_mistake_is_named_and_placed(text, line, words):
    with pytest.raises(ModelError) as caught:
        Assessor(parse_model(text))
    assert words in caught.value.cause
    assert line is None or caught.value.place.line == line


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def test_check_tells_the_steps_in_the_models_own_names(tmp_path):
    (path := tmp_path / "model.yaml").write_text(f"{STEP}offset: 90.5s\n{CHANGING}")
    shown = " ".join(run("check", path).stdout.split())
    assert "step 10m, offset by 1m30.5s rewind 5h20m (32 steps) changing X " in shown
    assert "2 variables, 1 arcs" in shown and "entries: X in two steps cache" in shown


def test_export_refuses_steps(tmp_path):
    done = run("export", EXAMPLE / "model.yaml", "-o", tmp_path / "out.bif")
    assert done.exit_code == 2 and "BIF has no steps of time, and these variables change: Compromised" in done.stderr
    assert not (tmp_path / "out.bif").exists()


def test_the_example_fires_on_the_late_report_and_resolves_in_the_silence():
    assessor = Assessor(parse_model((EXAMPLE / "model.yaml").read_text()))
    events = [event for line in (EXAMPLE / "reports.jsonl").read_text().splitlines() for event in assessor.post(line)]
    assert {event["type"] for event in events} == {"belief-update", "alert"}
    alerts = [(event["status"], event["time"][11:16]) for event in events if event["type"] == "alert"]
    assert alerts == [("firing", "09:41"), ("resolved", "11:40")]
