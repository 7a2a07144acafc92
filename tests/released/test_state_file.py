"""The SQLite file that a release left, through `serve --state`."""

from itertools import islice, takewhile

import pytest

from tests.http.service import on_file
from tests.released.release import assert_kept_reports, assert_same, assert_same_events, assert_serves, events_of


@pytest.fixture
def folder(release, tmp_path):
    (tmp_path / "state.db").write_bytes(release.unzipped("state.db.gz"))
    return tmp_path


def assert_is_as_left(service, answers):
    receipt, history = answers["sqlite"]["receipt"], answers["sqlite"]["history"]
    retried = service.post(receipt["body"].encode(), headers={"Idempotency-Key": receipt["key"]})
    assert_same(retried, receipt["answer"])
    assert_serves(service, answers["opened"])
    assert_same(service.get("/pirs"), answers["sqlite"]["listing"])
    for pir in answers["opened"]:
        assert_same({pir: service.get(f"/history/{pir}")["events"]}, {pir: events_of(pir, history)})
    with service.follow("after=0") as events:
        kept = list(islice(events, len(history)))
    assert_same([event for _, event in kept], history)
    assert [cursor for cursor, _ in kept] == answers["sqlite"]["cursors"]


def test_it_opens_whole_and_continues_across_restarts(release, folder):
    answers = release.answers
    with on_file(folder, *release.options, model=release.model) as service:
        assert_is_as_left(service, answers)
        assert service.stop() == 0

    # By now the file may have been brought up to a newer format.
    with on_file(folder, *release.options, model=release.model) as service:
        assert_is_as_left(service, answers)
        service.post(release.continuation)
        service.post({"pir": "end-of-test"})  # its rejection ends the reading below, whatever events came first
        with service.follow(headers={"Last-Event-ID": answers["sqlite"]["cursors"][-1]}) as stream:
            events = takewhile(lambda event: "end-of-test" not in str(event), (event for _, event in stream))
            assert_same_events(list(events), answers["events"])
        assert service.stop() == 0

    with on_file(folder, *release.options, model=release.model) as service:
        assert_serves(service, answers["continued"])


def test_a_changed_model_keeps_its_reports(release, folder):
    with on_file(folder, *release.options, model=release.changed_model(folder)) as service:
        for pir, released in release.answers["opened"].items():
            assert_kept_reports(service.get(f"/pirs/{pir}"), released["status"])
