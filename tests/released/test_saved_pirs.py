"""PIRs that a release saved, through `Assessor.restore`."""

import pytest

from stream.assess import Assessor
from stream.explain import explain
from stream.model import load_model
from tests.released.release import assert_kept_reports, assert_same, assert_same_events

also_saved_again = pytest.mark.parametrize("saved_again", [False, True], ids=["as-released", "saved-again"])


def restored(release, states):
    assessor = Assessor(load_model(release.model), run=release.run)
    for pir, state in states.items():
        assert assessor.restore(pir, state) == [], f"{pir} was opened as if its model had changed"
    return assessor


def opened(release, pirs, saved_again):
    assessor = restored(release, {pir: release.saved(pir) for pir in pirs})
    return restored(release, {pir: assessor.save(pir) for pir in pirs}) if saved_again else assessor


def assert_answers(assessor, answers):
    assert set(assessor.pirs) == answers.keys()
    calls = {"status": assessor.status, "summary": assessor.summary, "firing": assessor.firing}
    calls["revisions"] = lambda pir: explain(assessor, pir)["revisions"]
    assert_same({pir: {name: call(pir) for name, call in calls.items()} for pir in answers}, answers)


@also_saved_again
def test_they_answer_as_they_did(release, saved_again):
    answers = release.answers["opened"] | release.answers["silence"]["opened"]
    assert_answers(opened(release, answers, saved_again), answers)


@also_saved_again
def test_they_continue_as_they_would_have(release, saved_again):
    assessor = opened(release, release.answers["opened"], saved_again)
    events = [event for report in release.continuation.splitlines() for event in assessor.post(report)]
    assert_same_events(events, release.answers["events"])
    assert_answers(assessor, release.answers["continued"])


@also_saved_again
def test_silence_still_counts_from_the_last_report(release, saved_again):
    silence = release.answers["silence"]
    assessor = opened(release, silence["opened"], saved_again)
    for now, events in silence["ticks"]:
        assert_same_events(assessor.tick(now), events)


def test_a_changed_model_keeps_their_reports(release, tmp_path):
    assessor = Assessor(load_model(release.changed_model(tmp_path)), run=release.run)
    for pir, released in release.answers["opened"].items():
        events = assessor.restore(pir, release.saved(pir))
        causes = [event["cause"] for event in events if event["type"] == "belief-update"]
        assert causes == ([] if released["summary"]["closed"] else ["model"]), pir
        assert_kept_reports(assessor.status(pir), released["status"])
