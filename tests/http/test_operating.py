"""What an operator sees and can repair, on a state file."""

import asyncio
import json
import re
import resource
import socket
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import pytest
from aiohttp import web
from click.testing import CliRunner

from stream.assess import Arrival, pir
from stream.cli import main
from stream.service.backend import Unavailable
from stream.service.embedded import StoreError, backend, serving, store
from stream.service.embedded.state_file import new_backup
from stream.service.http import payloads
from tests.http import service as services
from tests.http.service import PUMP, eventually, leak, on_file
from tests.http.test_state_file import alter, pump
from tests.shared import ROOT, require

linux = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux can limit a running process")


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(backend, "TICK_SECONDS", 0.02)
    monkeypatch.setattr(backend, "PROBE_SECONDS", 0.05)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state.db"


def cli(*arguments, status=0):
    done = CliRunner().invoke(main, [*map(str, arguments)])
    assert done.exit_code == status, (done.output, done.exception)
    return done.output


async def post(running, *reports):
    return [event for _, event in await running.submit([json.dumps(each).encode() for each in reports])]


async def until(check):
    async with asyncio.timeout(60):
        while not await check():
            await asyncio.sleep(0.02)


async def names(running):
    return sorted(each["pir"] for each in await running.summaries() if not each["pir"].endswith("/"))


async def sequences(running, name):
    return [event["sequence"] for event in await running.history(name, 100) if event["sequence"]]


def metric(running, name, **labels):
    return running.metrics.registry.get_sample_value(f"belief_stream_{name}", labels)


@pytest.mark.parametrize("damage", ["x'00ff'", "substr(state, 1, 99)", "'{\"format\": 2}'", "42"])
async def test_a_damaged_pir_is_set_aside_and_can_be_dropped_while_the_service_runs(path, caplog, damage):
    async with serving(pump(), path) as running:
        await post(running, leak("pump/1"), leak("pump/2"))
    alter(path, f"UPDATE pirs SET state = {damage} WHERE name = 'pump/1'")
    async with serving(pump(), path) as running:
        assert "'pump/1'" in caplog.text and metric(running, "damaged_pirs") == 1
        (rejected,) = await post(running, leak("pump/1"), leak("pump/2", "no"))
        assert (rejected["pir"], rejected["reason"]) == ("pump/1", "damaged-pir")
        with pytest.raises(Unavailable, match="state drop"):
            await running.view("pump/1")
        assert re.search(r"pump/1 .* damaged: .*\npump/2 .* 4 .* open\n", cli("state", "list", "--state", path))
        assert json.loads(cli("state", "show", "pump/2", "--state", path))["output"]["sequence"] == 4

        await asyncio.to_thread(cli, "state", "drop", "pump/1", "--state", path)
        assert await post(running, leak("pump/1", "no")) == []
        first, second, again = await sequences(running, "pump/1")
        assert first < second < again < 2**53 and metric(running, "damaged_pirs") == 0
    assert "no PIR 'pump/9'" in cli("state", "drop", "pump/9", "--state", path, status=2)


async def test_no_damage_to_some_pirs_keeps_another_from_being_served(path):
    assessor, chance = pump(), Random(0)
    for report in (leak("pump/1", source="brief-1"), {"pir": "pump/1", "variable": "Noise", "state": "low"}):
        assessor.post(report, arrival=Arrival(10**18))
    sound = assessor.save("pump/1")
    tokens = [found.span() for found in re.finditer(rb'"[^"]*"|[-\w.]+', sound)]
    states = {"pump/sound": sound}
    for number, (start, end) in enumerate(tokens * 3):
        states[f"pump/{number}"] = sound[:start] + chance.choice([b"9" * 30, b"-1", b'"x"', b"null"]) + sound[end:]
    states = {name: state for name, state in states.items() if b'"format":999' not in state}
    with new_backup(path) as file:
        file.fill(1, states, {})
    assert cli("state", "list", "--state", path).count("\n") == len(states) + 1
    async with serving(pump(), path) as running:

        async def has_expired():
            return len(await sequences(running, "pump/sound")) > 0

        await until(has_expired)
        rejected = await post(running, *map(leak, states))
        assert 100 < len(rejected) < len(states) and "pump/sound" not in {each["pir"] for each in rejected}
        assert metric(running, "failed_writes_total") == 0


async def test_a_timer_that_fails_stops_no_other_pirs_timers(path, monkeypatch, caplog):
    def publish(context, step, *rest, publish=pir.publish):
        events = publish(context, step, *rest)
        return 1 / 0 if (context.name, step.cause) == ("pump/1", "expiry") else events

    monkeypatch.setattr(pir, "publish", publish)
    async with serving(pump(PUMP.read_text().replace("1s", "50ms"), lateness=0), path) as running:
        await post(running, *(leak(f"pump/{n}", "no", source="brief-1") for n in (1, 2)))

        async def has_expired():
            return await sequences(running, "pump/2") == [1, 2]

        await until(has_expired)
        assert (await running.view("pump/1")).status("pump/1")["sequence"] == 1
        assert caplog.text.count("A timer of the PIR 'pump/1' failed") == metric(running, "damaged_pirs") == 1
        assert running.ready


async def test_a_closed_pir_is_forgotten_and_never_repeats_a_sequence(path):
    async with serving(pump(), path) as running:
        await post(running, leak("pump/1"), {"pir": "pump/1", "close": True}, leak("pump/2"))
        await asyncio.sleep(0.1)
        assert await names(running) == ["pump/1", "pump/2"]
    async with serving(assessor := pump(), path, keep_closed=0) as running:

        async def is_forgotten():
            return await names(running) == ["pump/2"]

        await until(is_forgotten)
        assert [*assessor.pirs] == ["pump/2"] and "pump/1" not in cli("state", "list", "--state", path)
    async with serving(pump(), path) as running:
        await post(running, leak("pump/1"))
        assert await sequences(running, "pump/1") == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("log_bytes", [store.LOG_BYTES, 1], ids=["before a checkpoint", "after many"])
async def test_a_copy_of_a_running_file_is_refused_and_a_backup_is_whole(path, monkeypatch, log_bytes):
    monkeypatch.setattr(store, "LOG_BYTES", log_bytes)
    copy, backup, salvaged = (path.with_name(name) for name in ("copy.db", "backup #1?.db", "salvaged.db"))
    async with serving(pump(), path) as running:
        for number in range(3):
            await post(running, leak(f"pump/{number}"))
        subprocess.run(["cp", path, copy], check=True)  # in this process, closing the file would drop SQLite's locks
        assert "3 PIRs" in cli("state", "backup", backup, "--state", path)
        assert "exists" in cli("state", "backup", copy, "--state", path, status=2)
        await post(running, leak("pump/0", "no"))
        last = (await sequences(running, "pump/0"))[-1]
    for _ in range(2):
        with pytest.raises(StoreError, match="copied while its service ran"):
            async with serving(pump(), copy):
                pass
    assert "lacks the latest changes" in cli("state", "backup", salvaged, "--state", copy)
    async with serving(pump(), salvaged):
        pass
    async with serving(pump(), backup) as running:
        assert await names(running) == ["pump/0", "pump/1", "pump/2"] and len(running.firing()) == 3
        await post(running, leak("pump/0", "no"))
        assert (await sequences(running, "pump/0"))[2] > last


def test_a_file_that_another_program_has_read_since_a_crash_still_opens(tmp_path, path):
    with on_file(tmp_path) as service:
        service.post(leak("pump/1"))
    database = sqlite3.connect(path)
    assert database.execute("SELECT count(*) FROM pirs WHERE name != 'pump/'").fetchone() == (1,)
    database.close()
    assert not Path(f"{path}-wal").exists()
    store.Store(path, 1, 1 << 20).close()


async def test_check_tells_what_a_model_would_take_and_the_service_logs_it(path, caplog):
    async with serving(pump(), path) as running:
        await post(running, leak("pump/1"), leak("pump/2"))
        slip = path.with_name("pump.yaml")
        slip.write_text(PUMP.read_text().replace("Leak", "Laek"))
        assert "Of 2 stored PIRs, 0 would" in cli("check", PUMP, "--state", path)
        told = cli("check", slip, "--state", path, status=1)
    loss = "reports on Leak are set aside, since it has no such variable: 2 in all"
    assert loss in told and "The alert failing would resolve: 2 PIRs" in told
    async with serving(pump(slip.read_text()), path) as running:
        assert loss in caplog.text and running.firing() == []
    async with serving(pump(), path) as running:
        assert len(running.firing()) == 2


@linux
async def test_it_is_unready_for_as_long_as_it_cannot_write(path):
    async def has_failed_often():
        assert not running.ready
        return metric(running, "failed_writes_total") >= 5 and metric(running, "last_commit_age_seconds") > 0.5

    async def is_ready():
        return running.ready

    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    async with serving(pump(), path) as running:
        assert metric(running, "failed_writes_total") == metric(running, "events_total", type="alert") == 0
        resource.setrlimit(resource.RLIMIT_FSIZE, (8 << 20, usual[1]))
        try:
            with pytest.raises(Unavailable):
                for number in range(20):
                    await post(running, *(leak(f"pump/{number}-{n}", meta="x" * 60_000) for n in range(20)))
            # The disk stays just as full.
            resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, usual[1]))
            await until(has_failed_often)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        await until(is_ready)
        assert await post(running, leak("pump/1")) == []


def chain(folder, size):
    link = {"states": ["yes", "no"], "table": {"yes": [0.9, 0.1], "no": [0.2, 0.8]}}
    variables = {f"x{n}": link | {"parents": [f"x{n - 1}"]} for n in range(1, size)}
    variables["x0"] = {"states": ["yes", "no"], "table": [0.5, 0.5]}
    (model := folder / "chain.yaml").write_text(json.dumps({"variables": variables, "watch": [*variables]}))
    return model


@linux
def test_a_large_request_with_large_events_fits_in_little_memory(tmp_path):
    """Its events would take 750 MB if they were all held."""
    reports = [{"variable": "x0", "state": ["yes", "no"][n % 2]} for n in range(15_000)]
    with on_file(tmp_path, "--history", 4, model=chain(tmp_path, 100)) as service:
        service.post(reports[:10])
        used = int(re.search(r"VmData:\s*(\d+)", Path(f"/proc/{service.process.pid}/status").read_text())[1]) << 10
        resource.prlimit(service.process.pid, resource.RLIMIT_DATA, (used + (100 << 20),) * 2)
        assert service.post(reports) == {"accepted": 15_000, "rejected": []}
        assert service.get("/pirs/chain")["sequence"] == 15_010


SLOW_AND_WITHOUT_SIGNAL_HANDLERS = f"""#!{sys.executable}
import asyncio, sys, time
from stream.assess import View
from stream.cli import main

def post(self, report, post=View.post):
    print("supposing", report.meta, file=sys.stderr, flush=True)
    time.sleep(0.2)
    return post(self, report)

View.post = post
del asyncio.SelectorEventLoop.add_signal_handler, asyncio.SelectorEventLoop.remove_signal_handler  # as on Windows
main()
"""


def test_a_what_if_blocks_nothing_and_ends_with_its_client_or_the_service(tmp_path, monkeypatch):
    (command := tmp_path / "slow").write_text(SLOW_AND_WITHOUT_SIGNAL_HANDLERS)
    command.chmod(0o755)
    monkeypatch.setattr(services, "COMMAND", command)
    first, second = ({"reports": [leak("pump/1", meta=name)] * 1000} for name in ("first", "second"))
    with on_file(tmp_path) as service, ThreadPoolExecutor() as threads:
        service.post(leak("pump/1"))
        with socket.create_connection((service.host, service.port)) as client:
            body = json.dumps(first)
            head = f"POST /what-if/pump/1 HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}"
            client.sendall(f"{head}\r\n\r\n{body}".encode())
            eventually(lambda: "supposing first" in service.errors)
            assert service.get("/beliefs/pump/1")["probabilities"]
        asking = threads.submit(service.ask, "POST", "/what-if/pump/1", second)
        eventually(lambda: "supposing second" in service.errors)
        assert service.errors.count("supposing first") < 100  # the limit on time would allow 150
        assert (service.stop(), asking.result().status) == (0, 503)


def test_too_many_reports_give_413_with_the_arguments_that_aiohttp_3_10_requires(monkeypatch):
    class Strict(web.HTTPRequestEntityTooLarge):
        def __init__(self, max_size, actual_size, **settings):
            super().__init__(max_size, actual_size, **settings)

    monkeypatch.setattr(web, "HTTPRequestEntityTooLarge", Strict)
    with pytest.raises(Strict):
        payloads.split(json.dumps([0] * (payloads.MAX_REPORTS + 1)).encode())


async def test_the_alert_rules_fire_on_metrics_that_exist(path):
    rules = ROOT / "examples/prometheus-rules.yml"
    async with serving(pump(), path) as running:
        exported = {sample.name for family in running.metrics.registry.collect() for sample in family.samples}
    assert set(re.findall(r"belief_stream_\w+", rules.read_text())) <= exported
    done = subprocess.run(
        [require("promtool"), "test", "rules", Path(__file__).with_name("prometheus-rules.yml")],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
