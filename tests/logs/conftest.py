import orjson
import pytest

from stream.logs import LogOptions, read_logs
from stream.messages.reports import Row


@pytest.fixture
def saved(tmp_path):
    def save(content, name="log.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(saved):
    """A log's reports by origin, with a table's row as a dict, or as the reason why it cannot be read."""

    def shown(payload):
        return orjson.loads(payload.as_json()) if isinstance(payload, Row) else payload

    def read(content, model=None, name="log.csv", **options):
        batches = read_logs([saved(content, name)], model, LogOptions(**options))
        return {origin: batch.faults.get(origin, shown(each)) for batch in batches for origin, each in batch.reports}

    return read


@pytest.fixture(params=[64, 1 << 17], ids=["small blocks", "whole"])
def any_blocks(request, monkeypatch):
    """Where blocks end must make no difference."""
    monkeypatch.setattr("stream.logs.files.BLOCK", request.param)
