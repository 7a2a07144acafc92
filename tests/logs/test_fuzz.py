"""Damaged logs give reports, bad rows or a LogError, and nothing else."""

import random
from contextlib import suppress

import orjson
import pytest

from stream.logs import LogError, read_logs
from stream.logs.history import read_history
from stream.messages.reports import Row
from stream.messages.times import parse_time
from stream.model import parse_model
from tests.logs import test_exports, test_json_logs, test_tables

LONG = "time,subject,tag,value,quality,confidence\n1707782340,a,flow,1.5,192,\n1707782341,b,valve,open,0,0.9\n"
SAMPLES = [*test_tables.FORMS.values(), *test_exports.FORMS.values(), *test_json_logs.FORMS.values(), *[LONG] * 8]
PIECES = [*(bytes([byte]) for byte in b'",;\t\n\r{}[]\\#.-:/ 09\0\xff'), b"1e999", b"nan", b"time", b"\xef\xbb\xbf"]


def damaged(dice):
    sample = dice.choice(SAMPLES)
    content = bytearray(sample.encode() if isinstance(sample, str) else sample)
    for _ in range(dice.randint(1, 6)):
        at, other = dice.randint(0, len(content)), dice.randint(0, len(content))
        content[at : at + dice.choice((0, 1, 1, 8, 60))] = dice.choice([*PIECES, b"", b"", content[other : other + 30]])
    return bytes(content)


@pytest.mark.parametrize("seed", range(2))
def test_damaged_logs(saved, any_blocks, seed):
    dice, model, usable = random.Random(seed), parse_model(test_tables.PUMP), 0
    for _ in range(150):
        path = saved(damaged(dice), "log")
        with suppress(LogError):
            reports = [report for batch in read_logs([path], model) for report in batch.reports]
            assert len(dict(reports)) == len(reports)
            for row in (row for _, row in reports if isinstance(row, Row)):
                fields = orjson.loads(row.as_json())
                assert (parse_time(fields.pop("time")), fields) == row
            usable += 1
        with suppress(LogError):
            history = read_history([path])
            assert len(history.frame) == len(history.times)
            assert sorted(history.times) == list(history.times)
    assert usable > 50
