"""Starting on a file that an earlier process, or something else, has written."""

import asyncio
import json
import sqlite3
from contextlib import closing

import pytest

from stream.assess import Assessor, pir
from stream.model import parse_model
from stream.service.embedded import StoreError, serving
from tests.http.service import PUMP, leak

LEAK = json.dumps(leak("pump/1")).encode()


def pump(text=None, name="pump", **options):
    return Assessor(parse_model(text or PUMP.read_text(), name), **options)


def alter(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(statement)


def contents(path):
    """Its bytes, unless it has got as far as the PIRs, which takes a checkpoint."""
    if b'{"format": 99}' not in path.read_bytes():
        return path.read_bytes()
    with closing(sqlite3.connect(path)) as database:
        return [*database.iterdump()]


@pytest.fixture
async def path(tmp_path):
    async with serving(pump(), tmp_path / "state.db") as backend:
        await backend.submit([LEAK])
    return tmp_path / "state.db"


async def test_alerts_survive_a_restart(path):
    async with serving(pump(), path) as backend:
        assert [(alert["pir"], alert["name"]) for alert in backend.firing()] == [("pump/1", "failing")]
        await backend.submit([json.dumps(leak("pump/1", "no")).encode()])
        assert [alert["status"] for alert in await anext(backend.alerts())] == ["resolved"]
        assert backend.firing() == []


async def test_a_changed_model_is_announced_once(path):
    for _ in range(2):
        async with serving(pump(PUMP.read_text().replace("above: 0.4", "above: 0.6")), path) as backend:
            events = await backend.history("pump/1", 10)
            assert [(event["sequence"], event["cause"]) for event in events[2:]] == [(3, "model"), (4, "model")]


async def test_a_higher_run_starts_empty_and_a_lower_one_is_refused(path):
    async with serving(pump(run=2), path) as backend:
        assert await backend.summaries() == []
        await backend.submit([LEAK])
        assert [(event["run"], event["sequence"]) for event in await backend.history("pump/1", 10)] == [(2, 1), (2, 2)]
    with pytest.raises(StoreError, match="give --run 2"):
        async with serving(pump(), path):
            pass


async def test_the_pirs_of_a_model_that_is_left_out_are_kept(path, caplog):
    async with serving(pump(name="tank"), path) as backend:
        assert await backend.view("pump/1") is None
    assert "pump is not loaded" in caplog.text
    async with serving(pump(), path) as backend:
        assert (await backend.view("pump/1")).status("pump/1")["firing"] == ["failing"]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: alter(path, "PRAGMA user_version = 2"), "has format 2"),
        (lambda path: alter(path, "PRAGMA application_id = 0"), "another program's"),
        (lambda path: alter(path, """UPDATE pirs SET state = '{"format": 99}'"""), "pump/1 has format 99"),
        (lambda path: path.write_text("name: a model, given by mistake"), "not a database"),
    ],
)
async def test_a_file_that_cannot_be_used_is_refused_and_left_alone(path, damage, cause):
    damage(path)
    before = contents(path)
    with pytest.raises(StoreError, match=cause):
        async with serving(pump(), path):
            pass
    assert contents(path) == before


async def test_a_retry_in_the_same_commit_gets_the_same_answer(path):
    async with serving(pump(), path) as backend:
        first, second = await asyncio.gather(*(backend.submit([LEAK, b"{"], "key") for _ in range(2)))
        assert first == second and len(first) == 1
        assert (await backend.view("pump/1")).status("pump/1")["sequence"] == 3


async def test_a_bug_on_one_report_rejects_it_alone_and_leaves_no_trace(path, monkeypatch, caplog):
    def publish(context, step, *rest, publish=pir.publish):
        events = publish(context, step, *rest)
        return 1 / 0 if step.report.id == "bad" else events

    monkeypatch.setattr(pir, "publish", publish)
    reports = [leak("pump/1", "no", id="bad"), leak("pump/2")]
    async with serving(pump(), path) as backend:
        before = (await backend.view("pump/1")).save("pump/1")
        ((index, rejected),) = await backend.submit([json.dumps(report).encode() for report in reports])
        assert (index, rejected["report"], rejected["reason"]) == (0, "bad", "malformed")
        assert (await backend.view("pump/2")).save("pump/1") == before
    assert "ZeroDivisionError" in caplog.text
