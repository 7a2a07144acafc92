"""A slip in a model, and going back. The oracle is an assessor that never saw the slip."""

import pytest

from stream.assess import Assessor
from stream.messages.times import SECOND
from stream.model import parse_model
from tests.steps import hosts

GOOD = """
name: pump
variables:
  Fault: {states: [yes, no], table: [0.1, 0.9]}
  Leak: {states: [yes, no], parents: [Fault], table: {yes: [0.9, 0.1], no: [0.1, 0.9]}}
  Noise: {states: [high, low], parents: [Fault], table: {yes: [0.8, 0.2], no: [0.3, 0.7]}}
sources: {"*": {ttl: 1d, reliability: 1}}
watch: [Fault]
"""
SHORT = GOOD.replace("1d", "1s")
REPORTS = [
    {"time": 100, "id": "a", "source": "x", "variable": "Noise", "state": "high"},
    {"time": 150, "id": "b", "source": "y", "variable": "Leak", "level": "discounted"},
    {"time": 200, "id": "c", "source": "z", "variable": "Leak", "state": "yes"},
]


def fed(text, reports):
    assessor = Assessor(parse_model(text))
    for report in reports:
        assessor.post(report)
    return assessor


def changed(old, text):
    new = Assessor(parse_model(text))
    for pir in old.pirs:
        new.restore(pir, old.save(pir))
    return new


def picture(assessor):
    (pir,) = assessor.pirs
    status = assessor.status(pir)
    numbers = {(name, state): value for name, each in status["probabilities"].items() for state, value in each.items()}
    return numbers, sorted(each["id"] for each in status["standing"]), status["revised"]


def assert_same(one, other):
    (numbers, *rest), (expected, *others) = picture(one), picture(other)
    assert (numbers, rest) == (pytest.approx(expected), others)


@pytest.mark.parametrize(
    ("slip", "words"),
    [
        (GOOD.replace("Leak", "Laek"), "reports on Leak are set aside, since it has no such variable: 1 in all"),
        (GOOD.replace("high", "hihg"), "reports on Noise are set aside, since it cannot read them"),
        (SHORT, "reports on Leak now expire after 1s, and not 1d: 1 in all, first on pump."),
        (GOOD + "close_after: 1s", "PIRs now close after 1s"),
        (GOOD + "rules: [{if: {Noise: high}, then: {Leak: no}}]", "finds them impossible"),
    ],
)
@pytest.mark.parametrize("hygiene", ["", "alerts: [{name: deaf, health: '*'}]\n"])
def test_going_back_restores_what_a_slip_took_and_the_loss_is_told(slip, words, hygiene):
    good = fed(hygiene + GOOD, REPORTS)
    bad = changed(good, hygiene + slip)
    assert words in " ".join(bad.take_losses())
    bad.advance("pump", 300 * SECOND)
    assert len(bad.status("pump")["standing"]) < 2
    worse = changed(bad, hygiene + slip.replace("0.1, 0.9]}\n  L", "0.2, 0.8]}\n  L"))
    back = changed(worse, hygiene + GOOD)
    assert back.take_losses() == []
    assert_same(back, good)
    assert back.status("pump")["firing"] == []
    assert b'"shelf":{}' in back.save("pump")


@pytest.mark.parametrize("later", [{"state": "no"}, {"retract": True}, {"state": "unavailable"}])
def test_a_report_that_was_replaced_in_the_meantime_does_not_come_back(later):
    report = {"time": 200.5, "id": "d", "source": "z", "variable": "Leak", **later}
    bad = changed(fed(GOOD, REPORTS), SHORT)
    bad.post(report)
    bad.advance("pump", 400 * SECOND)
    assert_same(changed(bad, GOOD), fed(GOOD, [*REPORTS, report]))


def test_a_report_that_would_have_expired_anyway_does_not_come_back():
    bad = changed(fed(GOOD, REPORTS), SHORT)
    bad.advance("pump", (86_400 + 150) * SECOND)
    assert [each["id"] for each in changed(bad, GOOD).status("pump")["standing"]] == ["c"]


@pytest.mark.parametrize(
    "later",
    [
        {"time": 300, "id": "d", "source": "z", "variable": "Leak", "state": "no"},
        {"time": 9000, "id": "d", "source": "z", "variable": "Leak", "state": "no"},
        {"time": 300, "close": True},
    ],
)
def test_a_pir_that_was_closed_too_soon_gets_back_only_what_the_earlier_model_would_have_kept(later):
    good = GOOD + "close_after: 1h"
    bad = changed(fed(good, REPORTS), GOOD + "close_after: 1s")
    bad.post(later)
    bad.advance("pump", (later["time"] + 60) * SECOND)
    back, expected = changed(bad, good), fed(good, [*REPORTS, later])
    assert back.summary("pump")["closed"] == expected.summary("pump")["closed"]
    assert_same(back, expected)


def test_a_change_that_loses_nothing_tells_of_nothing():
    assert changed(fed(GOOD, REPORTS), GOOD.replace("1d", "2d")).take_losses() == []
    assert changed(changed(fed(GOOD, REPORTS), GOOD.replace("1d", "1h")), GOOD.replace("1d", "2h")).take_losses() == []
    assert changed(fed(hosts.MODEL, hosts.reports(100, 2)), hosts.CHANGED).take_losses() == []


@pytest.mark.parametrize(
    "slip",
    [
        hosts.MODEL.replace("Compromised", "Comprmised"),
        hosts.MODEL + "close_after: 1s",
        hosts.MODEL.replace("Login", "Logni"),
        hosts.MODEL.replace("step: 3s", "step: 1s").replace("18s", "2s"),
    ],
)
@pytest.mark.parametrize("meanwhile", [0, 40])
def test_with_steps_what_earlier_steps_showed_comes_back_with_the_reports_since(slip, meanwhile):
    before = hosts.reports(75, 1)
    start = max(each["time"] for each in before) + 1
    since = [
        {"pir": "host/0", "id": f"s{n}", "time": start + n, "variable": "IDS", "state": "alert"}
        for n in range(0, meanwhile, 8)
    ]
    bad = changed(fed(hosts.MODEL, before), slip)
    assert bad.take_losses()
    for report in since:
        bad.post(report)
    assert_same(changed(bad, hosts.MODEL), fed(hosts.MODEL, before + since))
