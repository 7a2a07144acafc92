"""The promises of `serve --state`, on the real process."""

import json
import resource
import socket
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from itertools import islice, pairwise

import pytest

from stream.service.embedded import StoreError
from stream.service.embedded.store import Store
from tests.http.service import eventually, leak, on_file, refused

SENDERS, REQUESTS, EACH = 4, 60, 5


def test_after_kill_9_every_report_counts_exactly_once(tmp_path):
    """The reports have no id and no time, so that only the key tells a retry from a new report."""
    acknowledged = [0] * SENDERS

    def send(service, sender):
        # The last request is sent again, as if its answer had been lost too.
        for request in range(max(acknowledged[sender] - 1, 0), REQUESTS):
            reports = [leak(f"pump/{sender}", "no", meta=request * EACH + n) for n in range(EACH)]
            try:
                receipt = service.post(reports, headers={"Idempotency-Key": f"{sender}-{request}"})
            except (OSError, HTTPException):
                return
            assert receipt == {"accepted": EACH, "rejected": []}
            acknowledged[sender] = request + 1

    def counted(service, sender):
        return [event["meta"] for event in service.get(f"/history/pump/{sender}?limit=5000")["events"]]

    for kill_at in (10, 30):
        with on_file(tmp_path) as service, ThreadPoolExecutor(SENDERS) as threads:
            for sender, requests in enumerate(acknowledged):
                assert not requests or service.get(f"/pirs/pump/{sender}")["sequence"] >= requests * EACH
            sending = [threads.submit(send, service, sender) for sender in range(SENDERS)]
            eventually(lambda kill_at=kill_at: min(acknowledged) >= kill_at)
            service.process.kill()
            for sender in sending:
                sender.result()
    with on_file(tmp_path) as service:
        for sender in range(SENDERS):
            send(service, sender)
            assert counted(service, sender) == list(range(REQUESTS * EACH))


def test_two_processes_cannot_share_a_file(tmp_path):
    (tmp_path / "link.db").symlink_to(tmp_path / "state.db")
    with on_file(tmp_path) as service:
        with pytest.raises(StoreError, match="in use by another process"):
            Store(tmp_path / "link.db", 1, 1 << 20)
        assert "--port" in refused("--port", service.port)
        assert service.post(leak("pump/1"))["accepted"] == 1


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux can limit the files of a running process")
def test_a_write_that_fails_leaves_no_trace(tmp_path):
    with on_file(tmp_path) as service:
        service.post(leak("pump/1", "no"))
        resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (2 << 20, 2 << 20))
        before = service.get("/pirs/pump/1")
        too_much = [leak(f"pump/{number}", meta="x" * 50_000) for number in range(50)]
        assert service.ask("POST", "/reports", too_much).status == 503
        assert service.get("/pirs/pump/1") == before
        assert service.get("/pirs")["total"] == 1
        assert "state.db" in service.errors
        service.post(leak("pump/1", "no"))
        assert [event["sequence"] for event in service.get("/history/pump/1")["events"]] == [1, 2]


def test_a_reader_that_stalls_holds_up_nobody_and_is_told_what_it_lost(tmp_path):
    bulky = json.dumps([leak("pump/1", "no", meta="x" * 60_000)] * 50).encode()
    with on_file(tmp_path, "--history", 1) as service, service.follow() as stalled:
        for _ in range(8):
            assert service.post(bulky)["accepted"] == 50
        assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 5 * len(bulky)
        seen = []
        while 400 not in seen:
            event = next(stalled)[1]
            seen.append(event.get("sequence", event["type"]))
    assert "history-lost" in seen
    assert all(this == "history-lost" or last in ("history-lost", this - 1) for last, this in pairwise(seen))


def test_sigterm_ends_the_streams_and_the_restart_goes_on_from_there(tmp_path):
    with (
        on_file(tmp_path) as service,
        service.follow() as events,
        socket.create_connection((service.host, service.port)),
    ):
        service.post(leak("pump/1"))
        (cursor, _), (_, alert) = islice(events, 2)
        before = service.get("/pirs/pump/1")
        assert service.stop() == 0
        assert list(events) == [] and "Traceback" not in service.errors
    assert {path.name for path in tmp_path.iterdir()} == {"state.db", "state.db-lock"}
    with on_file(tmp_path) as service, service.follow(f"after={cursor}") as events:
        assert next(events)[1] == alert
        assert service.get("/pirs/pump/1") == before


def test_a_silent_feed_expires_and_its_alert_lacks_data(tmp_path):
    with on_file(tmp_path, "--lateness", "0") as service, service.follow("type=belief-update") as updates:
        service.post(leak("pump/1", source="brief-1"))
        changes = [(event["cause"], event["firing"], event.get("no_data")) for _, event in islice(updates, 2)]
    assert changes == [("report", ["failing"], None), ("expiry", ["failing"], ["failing"])]
