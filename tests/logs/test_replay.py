import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress

import pytest
from click.testing import CliRunner

from stream.cli import main
from tests.logs.test_tables import PUMP

COMMAND = [sys.executable, "-c", "from stream.cli import main; main()", "replay"]


def line(time, **fields):
    return json.dumps({"time": time, "variable": "flow", "value": 3, **fields}) + "\n"


@pytest.fixture
def model(saved):
    return str(saved(PUMP + "watch: [fault]", "pump.yaml"))


@pytest.fixture
def replay(saved, model):
    def run(content, *options, name="log.jsonl"):
        return CliRunner().invoke(main, ["replay", model, str(saved(content, name)), *options], catch_exceptions=False)

    return run


def events(result):
    return [json.loads(text) for text in result.stdout.splitlines()]


def test_events_go_to_stdout_and_the_summary_to_stderr(replay):
    result = replay(line(1707782340), "--run", "3")
    (update,) = events(result)
    assert update["probabilities"]["fault"]["yes"] == pytest.approx(0.08 / 0.17)
    assert (update["report"], update["run"], result.exit_code) == ("log.jsonl:1", 3, 0)
    assert "1 report on 1 PIR" in result.stderr


def test_only_real_rejections_fail_the_run(replay):
    stale = line(1707782341) + line(1707782340)
    assert replay(stale).exit_code == 0
    result = replay(stale + "oops\n" + line(1707782342, meta="x" * 2**21) + line(1707782343))
    assert result.exit_code == 1
    assert [event.get("reason") for event in events(result)] == [None, "stale", "malformed", "too-large", None]
    assert "1 malformed, first at log.jsonl:3" in result.stderr


def test_a_table_gives_the_beliefs_of_its_reports_and_no_more(replay):
    result = replay(
        "time;flow;fault\n13.02.2024 00:00;3,5;yes\n13.02.2024 00:01;1\n", "--watch", "fault,valve", name="t.csv"
    )
    update, rejection = events(result)
    assert update["probabilities"]["fault"]["yes"] == pytest.approx(0.08 / 0.17)
    assert list(update["probabilities"]) == ["fault", "valve"]
    assert (rejection["origin"], rejection["message"]) == ("t.csv:3", "The header has 3 cells, and the row 2.")
    assert "fault is held back" in result.stderr


def test_the_table_shows_what_was_no_measurement_and_which_alert_lacks_data(replay, saved):
    saved(PUMP + "alerts: [{name: leak, variable: fault, state: yes, above: 0.4}]", "pump.yaml")
    shown = replay(line(1707782340) + line(1707782341, value="unavailable"), "--format", "table").stdout
    assert [text.strip() for text in shown.splitlines()[-2:]] == ["invalid: flow (unavailable)", "no data: leak"]


def test_the_options_for_times_apply_to_json_too(replay):
    result = replay(line("01/02/2024 09:00"), "--timezone", "asia/tokyo", "--date-order", "dmy")
    assert events(result)[0]["time"] == "2024-02-01T00:00:00Z"
    result = replay(line("2024-02-01 09:00") * 2)
    assert events(result)[0]["time"] == "2024-02-01T09:00:00Z"
    assert result.stderr.count("read as UTC") == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["absent.csv"], "absent.csv does not exist"),
        (["--timezone", "Europe/Pariss"], "Did you mean 'Europe/Paris'"),
        (["--encoding", "hex"], "not an encoding"),
        (["--time-format", "%d/%m %H:%M"], "with a year"),
        (["--time-format", "%Y-%m-%d %I:%M"], "%p beside %I"),
        (["--interval", "0"], "longer than 0"),
        (["--watch", "falt"], "fault"),
    ],
)
def test_it_does_not_start_on_a_mistake(replay, options, cause):
    result = replay(line(1707782340), *options)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_a_terminal_gets_a_table_in_which_users_text_is_harmless(saved, model):
    log = saved(
        line(1707782340, pir="pump/7") + line(1707782341, pir="pump/7", variable="\x1b]0;owned\x07"), "\x1b[2J.jsonl"
    )
    ours, theirs = pty.openpty()
    screen = b""
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen([*COMMAND, model, log], stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
            while more := terminal.read(4096):
                screen += more
    for shown in (b"Replaying", b"pump/7", b"fault=yes 0.47", b"REJECTED", rb"\x1b[2J.jsonl:2"):
        assert shown in screen
    assert b"\x1b]0" not in screen
    assert b"\x1b[2J" not in screen


@pytest.mark.parametrize("first", [line(1707782340), "time,flow\n1707782340,3\n"], ids=["JSON", "CSV"])
def test_a_live_pipe_is_answered_at_once_and_an_interrupt_is_quiet(model, first):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    interruptible = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen([*COMMAND, model, "-"], text=True, preexec_fn=interruptible, **pipes) as process:
        print(first, end="", file=process.stdin, flush=True)
        assert json.loads(process.stdout.readline())["report"].startswith("stdin:")
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
        assert process.stderr.read().splitlines()[-1].startswith("Interrupted. 1 report")


def test_a_closed_pipe_is_quiet_and_json_needs_no_pandas(saved, model):
    log = saved("".join(line(1707782340 + n) for n in range(5000)), "log.jsonl")
    command = [COMMAND[0], "-X", "importtime", *COMMAND[1:], model, log]
    with saved("", "stderr").open("r+") as errors:
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors) as process:
            process.stdout.readline()
            process.stdout.close()
        errors.seek(0)
        said = errors.read()
    assert process.returncode == 141
    assert " stream.logs\n" in said
    assert not any(word in said for word in ("BrokenPipe", " pandas\n", " pyarrow\n", " rich\n"))


def test_sort_merges_logs_by_time(replay, saved):
    other = saved(line(1707782400, variable="valve", value="open"), "other.jsonl")
    result = replay("time,flow\n1707782500,1\nsoon,2\n1707782300,30\n", str(other), "--sort", name="t.csv")
    assert [event["report"] for event in events(result)] == ["t.csv:3", "t.csv:4", "other.jsonl:1", "t.csv:2"]
    assert "'soon' is not a time" in result.stdout
    assert "back in time" not in result.stderr
