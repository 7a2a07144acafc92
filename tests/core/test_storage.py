import gc
import tracemalloc
import weakref
from dataclasses import replace

import pytest

from stream.assess import Assessor, StateError, summarise
from stream.model import parse_model
from tests.core import cases

ALERT = "alerts: [{name: fault, variable: Fault, state: yes, above: 0.55}]\n"


def carried_over(old, reports, new):
    for time, report in enumerate(reports):
        old.post({"id": f"r{time}", "time": time} | report)
    (name,) = old.pirs
    return new.restore(name, old.save(name))


def test_a_new_model_keeps_the_reports_that_fit_and_carries_on_the_sequence():
    changed = Assessor(
        parse_model(
            """
            variables:
              Fault: {states: [no, yes], table: [0.8, 0.2]}
              Leak: {states: [drip, no], parents: [Fault], table: {"*": [0.5, 0.5]}}
              Noise: {states: [quiet, loud], bins: [90], parents: [Fault], table: {yes: [0.2, 0.8], no: [0.9, 0.1]}}
            """,
            "pump",
        )
    )
    reports = [
        {"variable": "Leak", "state": "yes"},
        {"variable": "Noise", "value": 80},
        {"variable": "Fault", "likelihood": {"yes": 3, "no": 1}},
    ]
    update, resolved = carried_over(cases.assessor(more=ALERT), reports, changed)
    assert (update["cause"], update["sequence"], update["report"]) == ("model", 5, None)
    assert update["probabilities"]["Fault"]["yes"] == pytest.approx(0.2 * 0.2 * 3 / (0.2 * 0.2 * 3 + 0.8 * 0.9))
    assert (resolved["status"], resolved["cause"]) == ("resolved", "model")
    assert [report["id"] for report in changed.status("pump")["standing"]] == ["r1", "r2"]
    assert changed.take_changed() == {"pump"}


def test_a_new_model_finds_its_levels_anew_and_keeps_pins_and_alerts():
    reports = [{"variable": "Fault", "state": "yes"}, {"source": "x", "variable": "Leak", "level": "ignored"}]
    new = cases.assessor(more=ALERT + "defaults: {Fault: no}")
    revision, update = carried_over(cases.assessor(more=ALERT), reports, new)
    assert revision["trigger"] == "impossible"
    assert {(entry["level"], entry["pinned"]) for entry in update["revised"]} == {
        ("retracted", False),
        ("ignored", True),
    }
    assert update["firing"] == ["fault"]


def test_of_reports_that_a_new_model_forbids_the_newest_goes():
    reports = [{"variable": "Leak", "state": "yes"}, {"variable": "Fault", "state": "no"}]
    new = cases.assessor(more='sources: {"*": {reliability: 1}}\nrules: [{if: {Leak: yes}, then: {Fault: yes}}]')
    (update,) = carried_over(cases.assessor(), reports, new)
    assert update["probabilities"]["Fault"]["yes"] == 1


def test_a_later_run_starts_from_nothing_and_an_earlier_one_refuses():
    reports, later = [{"variable": "Leak", "state": "yes"}], cases.assessor(run=2)
    assert carried_over(cases.assessor(), reports, later) == []
    assert not later.pirs
    with pytest.raises(StateError, match="run 2"):
        carried_over(later, reports, cases.assessor())


@pytest.mark.parametrize(("stored", "words"), [(b"junk", "not the state"), (b'{"format": 99}', "format 99")])
def test_unusable_state_is_refused(stored, words):
    with pytest.raises(StateError, match=words):
        cases.assessor().restore("pump", stored)


def test_caches_stay_within_their_bytes():
    assessor = cases.assessor(cache_bytes=20_000)
    for n in range(200):
        assessor.post({"pir": f"pump/{n}", "time": 1, "variable": "Leak", "state": "yes"})
    assert 0 < sum(pir.cache_bytes() for pir in assessor._pirs.values()) <= 20_000


def test_closed_pirs_that_are_retired_leave_no_memory_behind():
    assessor, used = cases.assessor(), []
    for wave in range(4):
        if wave == 1:
            tracemalloc.start()
        for n in range(500):
            assessor.post({"pir": f"pump/{wave}-{n}", "time": 1, "close": True})
        assert len(assessor.retire(wave, keep=1)) == (500 if wave else 0)
        assessor.take_changed()
        gc.collect()
        used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert used[-1] - used[-2] < used[1] / 4  # a bounded cache of names still grows


def test_a_discarded_assessor_takes_its_model_and_network_with_it():
    model = cases.model(more="defaults: {Fault: no}\nsources: {'*': {health: true}}")
    assessor = Assessor(model)
    for time, variable in enumerate(["Leak", "Fault", "Leak"]):
        assessor.post({"time": time, "variable": variable, "state": "yes"})
    parts = [model, model.variables["Leak"], model.defaults["Fault"][0], assessor._compiled["pump"].network]
    parts = [weakref.ref(part) for part in parts]
    del model, assessor
    gc.collect()
    assert [part() for part in parts] == [None] * 4


def test_a_rejected_step_leaves_no_trace_among_many_channels():
    assessor = cases.assessor(more="sources: {'sure*': {reliability: 1}, 's*': {ttl: 500s}}")
    for n in [*range(300), *range(0, 300, 2)]:
        assessor.post({"time": n, "source": f"s{n}", "variable": "Noise", "state": "low", "confidence": 0.4})
    assessor.post({"time": 300, "source": "sure", "variable": "Leak", "state": "yes"})
    before = assessor.save("pump")
    (event,) = assessor.post({"time": 700, "source": "surer", "variable": "Leak", "state": "no"})
    assert (event["reason"], assessor.save("pump")) == ("impossible", before)
    assert [each["source"] for each in assessor.status("pump")["standing"]] == [*(f"s{n}" for n in range(300)), "sure"]


def test_after_a_restart_with_another_watch_the_answer_is_that_of_the_new_variable():
    old, new = (
        Assessor(replace(cases.model(more="publish: {change: 0.5}"), watch=(name,))) for name in ("Fault", "Leak")
    )
    assert carried_over(old, [{"variable": "Noise", "value": 80}], new) == []
    expected = {"variable": "Leak", "state": "yes", "value": pytest.approx(0.5714 * 0.9 + 0.4286 * 0.1, abs=1e-4)}
    assert new.take_changed() == {"pump"}
    assert new.summary("pump")["answer"] == summarise("pump", new.save("pump"))["answer"] == expected
    assert len(new.post({"time": 5, "variable": "Noise", "value": 80})) == 1
