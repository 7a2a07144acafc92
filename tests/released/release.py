"""One release's folder, and how today's answers are compared with those in it."""

import gzip
import json
from pathlib import Path

FOLDERS = sorted(Path(__file__).parent.glob("format-*"))
assert FOLDERS


class Release:
    def __init__(self, folder):
        self.folder = folder
        self.model = folder / "model.yaml"
        self.continuation = (folder / "continuation.jsonl").read_bytes()
        self.answers = json.loads(self.unzipped("answers.json.gz"))
        self.run, self.options = self.answers["run"], self.answers["options"]

    def unzipped(self, name):
        return gzip.decompress((self.folder / name).read_bytes())

    def saved(self, pir):
        return (self.folder / "pirs" / f"{pir.partition('/')[2]}.json").read_bytes()

    def changed_model(self, folder):
        """A copy with another prior, which every report still fits."""
        path = folder / "changed.yaml"
        path.write_text(self.model.read_text().replace("table: [0.1, 0.9]", "table: [0.11, 0.89]"))
        return path


def assert_same(found, released):
    """Objects may have gained fields, at any depth. Nothing else may differ."""
    assert not (wrong := list(_differences(found, released, ""))), "\n".join(wrong[:20])


def _differences(found, released, path):
    if isinstance(released, dict) and isinstance(found, dict):
        for key, value in released.items():
            if key in found:
                yield from _differences(found[key], value, f"{path}.{key}")
            else:
                yield f"{path}.{key} is missing"
    elif isinstance(released, list) and isinstance(found, list | tuple):
        if len(found) != len(released):
            yield f"{path} has {len(found)} items, and the release had {len(released)}"
        for index, pair in enumerate(zip(found, released, strict=False)):
            yield from _differences(*pair, f"{path}[{index}]")
    elif found != released or isinstance(found, bool) != isinstance(released, bool):
        yield f"{path} is {found!r}, and the release had {released!r}"


def assert_same_events(found, released):
    """Each PIR's events, in order."""
    released = [_comparable(event) for event in released]
    for pir in sorted({event["pir"] for event in [*found, *released]}):
        assert_same({pir: events_of(pir, found)}, {pir: events_of(pir, released)})


def _comparable(event):
    """Without the two things that come from no stored state."""
    left_out = ()
    if event["type"] == "rejected-report":
        left_out = ("origin", "id")  # they tell how the report was sent
    elif event["type"] == "alert" and event["status"] == "resolved":
        left_out = ("message",)  # it may be reworded
    return {field: value for field, value in event.items() if field not in left_out}


def events_of(pir, events):
    return [event for event in events if event["pir"] == pir]


def assert_serves(service, answers):
    """A service or a worker has these PIRs and no others, each with its status and summary."""
    summaries = {summary["pir"]: summary for summary in service.get("/pirs")["pirs"]}
    assert summaries.keys() == answers.keys()
    for pir, released in answers.items():
        assert_same({pir: service.get(f"/pirs/{pir}")}, {pir: released["status"]})
        assert_same({pir: summaries[pir]}, {pir: released["summary"]})


def assert_kept_reports(status, released):
    """Under a changed model, levels and health are found anew, but reports and pins stay."""
    kept = ("id", "source", "variable", "time", "expires", "content", "pinned")
    assert_same(status["standing"], [{field: each[field] for field in kept} for each in released["standing"]])
    assert_same(*([each for each in one["revised"] if each["pinned"]] for one in (status, released)))
    if released["cause"] == "close":
        assert (status["cause"], status["sequence"]) == ("close", released["sequence"])
    else:
        assert status["cause"] == "model"
        assert status["sequence"] > released["sequence"]
