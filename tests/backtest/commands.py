"""The command line, on files that a test writes."""

import json

from click.testing import CliRunner

from stream.cli import main


def invoke(*arguments):
    return CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)


def figures(*arguments):
    done = invoke("backtest", *arguments, "--format", "json")
    assert done.exit_code == 0, done.stderr
    return json.loads(done.stdout)


def replayed(kind, *arguments):
    events = map(json.loads, invoke("replay", *arguments).stdout.splitlines())
    return [event for event in events if event["type"] == kind]
