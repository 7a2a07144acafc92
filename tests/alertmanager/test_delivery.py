import asyncio
from base64 import b64encode
from contextlib import asynccontextmanager, suppress

import pytest
from aiohttp import web

from stream.service import alertmanager
from stream.service.alertmanager import deliver, endpoint
from stream.service.backend import Unavailable
from tests.alertmanager.server import answering, free_port, until


def alert(pir="pump/7", status="firing", **fields):
    return {
        "id": f"{pir}:{status}",
        "pir": pir,
        "time": "2020-01-01T10:02:00Z",
        "name": "fault",
        "status": status,
        "cause": "threshold",
        "variable": "Fault",
        "source": None,
        "value": 0.83,
        "since": "2020-01-01T10:00:00Z",
        "labels": {},
        "message": f"fault is {status}.",
    } | fields


class Worker:
    """A backend whose alerts the test decides."""

    def __init__(self):
        self.queue, self.in_force, self.elsewhere, self.reachable = asyncio.Queue(), {}, [], True

    def emit(self, *events):
        self.in_force.update({(event["pir"], event["source"]): event for event in events})
        self.queue.put_nowait(list(events))

    async def alerts(self):
        while True:
            yield await self.queue.get()

    def firing(self):
        return [event for event in self.in_force.values() if event["status"] == "firing"]

    async def summaries(self):
        if not self.reachable:
            raise Unavailable("no broker")
        return [{"pir": event["pir"], "firing": [event["name"]]} for event in self.firing() + self.elsewhere]


class Recorder:
    """Stands where an Alertmanager would, to show each request."""

    def __init__(self, status=200):
        self.status, self.posts, self.requests = status, [], []

    async def handle(self, request):
        self.requests.append(request)
        self.posts.append({(each["labels"]["pir"], "endsAt" in each) for each in await request.json()})
        return web.Response(status=self.status, headers={"Location": "/elsewhere"})

    async def next_round(self):
        """A post that was put together after this call began."""
        count = len(self.posts) + 1
        await until(lambda: len(self.posts) > count)
        return self.posts[count]


@asynccontextmanager
async def delivering(*urls):
    worker = Worker()
    task = asyncio.create_task(deliver(worker, urls))
    try:
        yield worker
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


@pytest.fixture(autouse=True)
def no_resends(monkeypatch):
    monkeypatch.setattr(alertmanager, "RESEND_SECONDS", 3600)
    monkeypatch.setattr(alertmanager, "FIRST_RETRY_SECONDS", 0.02)


@pytest.fixture
def quick_resends(monkeypatch):
    monkeypatch.setattr(alertmanager, "RESEND_SECONDS", 0.05)


async def test_a_person_hears_of_the_alert_and_of_why_it_ended(new_alertmanager):
    heard = []

    async def hear(request):
        heard.extend((await request.json())["alerts"])
        return web.Response()

    async with answering(hear) as receiver:
        real = new_alertmanager(receiver)
        await real.start()
        async with delivering(real.url) as worker:
            worker.emit(alert(labels={"severity": "page"}))
            await until(lambda: heard)
            worker.emit(
                alert(
                    status="resolved",
                    time="2020-01-01T10:09:00Z",
                    cause="expiry",
                    value=0.1,
                    labels={"severity": "page"},
                )
            )
            await until(lambda: heard[1:])
    fired, ended = heard
    labels = {"alertname": "fault", "pir": "pump/7", "model": "pump", "variable": "Fault", "severity": "page"}
    assert fired["labels"] == ended["labels"] == labels
    assert (fired["status"], fired["startsAt"]) == ("firing", "2020-01-01T10:02:00Z")  # when it fired, after its `for`
    assert (ended["startsAt"], fired["annotations"]["since"]) == (fired["startsAt"], "2020-01-01T10:00:00Z")
    assert (fired["annotations"]["summary"], fired["annotations"]["value"]) == ("fault is firing.", "0.83")
    assert (ended["status"], ended["annotations"]["cause"]) == ("resolved", "expiry")


async def test_any_label_is_made_valid_and_none_replaces_the_identity(real):
    labels = {"on-call": "a", "on call": "b", "1st": "c", "équipe": "d", "": "e", "pir": "f", "empty": ""}
    async with delivering(real.url) as worker:
        worker.emit(alert('pump/"é"\n', labels=labels, source="cam-1", value=None))
        await real.shows('pump/"é"\n')
    (shown,) = real.alerts()
    made = {"on_call": "a", "on_call_": "b", "_1st": "c", "_quipe": "d", "_": "e", "pir_": "f", "source": "cam-1"}
    assert shown["labels"].items() >= made.items()


async def test_a_clock_that_is_ahead_neither_hides_an_alert_nor_prolongs_it(real):
    ahead = {"since": "2200-01-01T00:00:00Z", "time": "2200-01-01T00:01:00Z"}
    async with delivering(real.url) as worker:
        worker.emit(alert(**ahead))
        await real.shows("pump/7")
        worker.emit(alert(status="resolved", **ahead))
        await real.shows()


async def test_instances_that_hang_or_are_down_hold_up_no_other_and_catch_up(real, new_alertmanager, monkeypatch):
    monkeypatch.setattr(alertmanager, "TIMEOUT_SECONDS", 3600)
    late, release, pirs = new_alertmanager(), asyncio.Event(), [f"pump/{n}" for n in range(450)]

    async def hang(_):
        await release.wait()
        return web.Response()

    async with answering(hang) as hanging, delivering(hanging, late.url, real.url) as worker:
        worker.emit(*map(alert, pirs))
        await real.shows(*pirs)
        worker.emit(alert(pirs.pop(), "resolved"))
        await real.shows(*pirs)
        await late.start()
        await late.shows(*pirs)
        release.set()


async def test_an_instance_that_restarts_is_told_again(real, quick_resends):
    async with delivering(real.url) as worker:
        worker.emit(alert())
        await real.shows("pump/7")
        real.stop()
        await real.start()
        await real.shows("pump/7")


async def test_resolved_alerts_are_sent_again_for_a_while(quick_resends, monkeypatch):
    recorder = Recorder()
    async with answering(recorder.handle) as url, delivering(url) as worker:
        worker.emit(alert("a", "resolved"), alert("b", "resolved"), alert("b"), alert("b", "resolved", source="cam"))
        await recorder.next_round()
        assert await recorder.next_round() == {("a", True), ("b", False), ("b", True)}
        monkeypatch.setattr(alertmanager, "KEEP_RESOLVED_SECONDS", 0)
        worker.emit(alert("a", "resolved"))
        await until(lambda: recorder.posts[-1] == {("b", False), ("b", True)})


async def test_a_pir_that_moves_to_another_worker_is_not_resolved_from_here(quick_resends):
    recorder = Recorder()
    async with answering(recorder.handle) as url, delivering(url) as worker:
        worker.emit(alert("moves"), alert("fires again", "resolved"), alert("quiet", "resolved"))
        await recorder.next_round()
        worker.in_force, worker.elsewhere = {}, [alert("moves"), alert("fires again")]
        assert await recorder.next_round() == {("quiet", True)}
        worker.reachable = False
        assert await recorder.next_round() == set()
    assert not any(("moves", True) in post for post in recorder.posts)


async def test_what_is_kept_for_an_instance_that_is_down_is_bounded(monkeypatch):
    monkeypatch.setattr(alertmanager, "MOST_KEPT", 5)
    recorder = Recorder(503)
    async with answering(recorder.handle) as url, delivering(url) as worker:
        await until(lambda: recorder.posts)
        for n in range(100):
            worker.emit(alert(f"on/{n}"), alert(f"off/{n}", "resolved"))
        recorder.status = 200
        await until(lambda: recorder.posts[-1])
    assert recorder.posts[-1] == {(f"on/{n}", False) for n in range(100)} | {(f"off/{n}", True) for n in range(95, 100)}


@pytest.mark.parametrize("status", [302, 400, 401, 500])
async def test_credentials_are_sent_and_never_logged(caplog, status):
    recorder = Recorder(status)
    async with answering(recorder.handle) as url:
        urls = [f"{each}/hunter2/?key=hunter2" for each in (url, f"http://127.0.0.1:{free_port()}")]
        async with delivering(*(each.replace("//", "//me:hunter2%40@") for each in urls)):
            await recorder.next_round()
            recorder.status = 200
            await until(lambda: "again" in caplog.text)
    assert {request.path_qs for request in recorder.requests} == {"/hunter2/api/v2/alerts?key=hunter2"}
    assert recorder.requests[0].headers["Authorization"] == f"Basic {b64encode(b'me:hunter2@').decode()}"
    assert caplog.text.count("Cannot deliver") == 2
    assert f"{url} (HTTP {status})" in caplog.text
    assert "hunter2" not in caplog.text


@pytest.mark.parametrize("path", ["", "/", "/api/v2/alerts", "/api/v2/alerts/"])
def test_the_address_may_have_the_path_or_not(path):
    assert str(endpoint(f"https://alerts.example:9093{path}")) == "https://alerts.example:9093/api/v2/alerts"


@pytest.mark.parametrize("address", ["", "localhost:9093", "ftp://me:hunter2@host", "http://", "http://me:hunter2@h:x"])
def test_a_bad_address_is_refused_without_being_repeated(address):
    with pytest.raises(ValueError, match="such as") as caught:
        endpoint(address)
    assert "hunter2" not in str(caught.value)
