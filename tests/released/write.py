"""Have a release write its state, and what it answers, to the folder for its format.

Run this file with the interpreter of a clean checkout of that release. It needs Java, Maven and kcat.

    RELEASE/.venv/bin/python tests/released/write.py

`stream` and `tests` are then the release's own. A folder stands for state that users have, so it is never rewritten.

    model.yaml          the model, as it was then
    pirs/               each PIR, from `Assessor.save`
    state.db.gz         the file of `serve --state`
    topics.json.gz      a worker's state topic, and the input and forwarded records that its checkpoints count
    continuation.jsonl  the reports to assess after opening any of those three
    answers.json.gz     what the release answered before and after them
"""

import gzip
import json
import shutil
import subprocess
import sys
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import scenario

import stream
from stream.assess import Arrival, Assessor
from stream.explain import explain
from stream.model import load_model
from tests.broker import Broker
from tests.http.service import on_file
from tests.kafka.site import Site, by_pir
from tests.shared import ROOT

HERE = Path(__file__).resolve().parent
MODEL = HERE / "model.yaml"
SECOND = 10**9
RUN = 2
PARTITIONS = 2
# The services' clocks must not move the PIRs on, however many years later the tests run.
OPTIONS = ["--run", str(RUN), "--lateness", "10000w"]
BEFORE, AFTER = scenario.reports()
LAST_KEY, LAST_BODY = "last-request", "\n".join(map(json.dumps, scenario.LAST_REQUEST))


def post(assessor, reports):
    return [event for report in reports for event in assessor.post(json.dumps(report))]


def answers_of(assessor):
    calls = {"status": assessor.status, "summary": assessor.summary, "firing": assessor.firing}
    calls["revisions"] = lambda pir: explain(assessor, pir)["revisions"]
    return {pir: {name: call(pir) for name, call in calls.items()} for pir in sorted(assessor.pirs)}


def from_python():
    """The saved PIRs and the answers. The assessor that continues is the one that saved, so it has lost nothing."""
    assessor = Assessor(load_model(MODEL), run=RUN)
    history = post(assessor, BEFORE + scenario.LAST_REQUEST)
    saved, opened = {pir: assessor.save(pir) for pir in assessor.pirs}, answers_of(assessor)
    events = post(assessor, AFTER)
    return saved, {"history": history, "opened": opened, "events": events, "continued": answers_of(assessor)}


def from_silence():
    """A live PIR whose clock has passed its last report, and its events at two later ticks."""
    assessor, pir, heard = Assessor(load_model(MODEL), run=RUN), scenario.SILENT_REPORT["pir"], scenario.START * SECOND
    assessor.post(scenario.SILENT_REPORT, arrival=Arrival(heard))
    assert assessor.tick(heard + 600 * SECOND)
    saved, opened = assessor.save(pir), answers_of(assessor)
    ticks = [(now, assessor.tick(now)) for now in (heard + 86_340 * SECOND, heard + 86_460 * SECOND)]
    assert [bool(events) for _, events in ticks] == [False, True]
    return {pir: saved}, {"opened": opened, "ticks": ticks}


def check_service(service, answers):
    """One set of answers stands for all three forms, so the release must agree with itself."""
    for pir, expected in answers["opened"].items():
        assert service.get(f"/pirs/{pir}") == expected["status"], pir
        assert by_pir(service.get(f"/history/{pir}")["events"]) == {pir: by_pir(answers["history"])[pir]}, pir


def from_sqlite(scratch, answers):
    """The file, and what only it can be asked for again."""
    with on_file(scratch, *OPTIONS, model=MODEL) as service:
        assert not service.post(BEFORE)["rejected"]
        answer = service.post(LAST_BODY.encode(), headers={"Idempotency-Key": LAST_KEY})
        check_service(service, answers)
        with service.follow("after=0") as events:
            cursors, history = zip(*islice(events, len(answers["history"])), strict=True)
        listing = service.get("/pirs")
        assert service.stop() == 0
    assert not (scratch / "state.db-wal").exists()
    receipt = {"key": LAST_KEY, "body": LAST_BODY, "answer": answer}
    asked = {"receipt": receipt, "history": history, "cursors": cursors, "listing": listing}
    return (scratch / "state.db").read_bytes(), asked


def from_kafka(scratch, answers):
    with Broker() as broker, Site(broker.address, scratch) as site:
        worker = site.serve(MODEL, "--partitions", PARTITIONS, *OPTIONS).ready()
        # kcat's partitioner is not Java's, so some reports are forwarded. Two batches leave superseded states.
        for part in BEFORE[:100], BEFORE[100:]:
            site.produce("reports", [(report["pir"], report) for report in part])
            site.drain(run=RUN)
        assert worker.request("/reports", LAST_BODY.encode(), {"Idempotency-Key": LAST_KEY})[0] == 200
        check_service(worker, answers)
        assert by_pir(site.events()) == by_pir(answers["history"])
        worker.stop()
        names = ["reports", f"belief-stream-run{RUN}-forwarded", f"belief-stream-run{RUN}-state"]
        fields = ["partition", "offset", "key", "payload", "headers"]
        topics = {name: [{field: each[field] for field in fields} for each in site.records(name)] for name in names}
        assert all(topics.values())
        return {"prefix": site.prefix, "partitions": PARTITIONS, "topics": topics}


def git(*arguments):
    return subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, text=True, check=True).stdout.strip()


def main():
    if not Path(stream.__file__).is_relative_to(ROOT) or git("status", "--porcelain"):
        sys.exit(f"{ROOT} is not a clean checkout of the release that this interpreter runs.")
    saved, answers = from_python()
    folder = HERE / f"format-{json.loads(next(iter(saved.values())))['format']}"
    if folder.exists():
        sys.exit(f"{folder} has already been written.")
    silent, answers["silence"] = from_silence()
    with TemporaryDirectory() as scratch:
        database, answers["sqlite"] = from_sqlite(Path(scratch), answers)
        topics = from_kafka(Path(scratch), answers)
    del answers["history"]  # the file's own is kept
    answers |= {"commit": git("rev-parse", "HEAD"), "run": RUN, "options": OPTIONS}

    (folder / "pirs").mkdir(parents=True)
    shutil.copy(MODEL, folder)
    for pir, state in (saved | silent).items():
        (folder / "pirs" / f"{pir.partition('/')[2]}.json").write_bytes(state)
    (folder / "continuation.jsonl").write_text("".join(json.dumps(report) + "\n" for report in AFTER))
    (folder / "state.db.gz").write_bytes(gzip.compress(database, mtime=0))
    for name, content in ("topics", topics), ("answers", answers):
        (folder / f"{name}.json.gz").write_bytes(gzip.compress(json.dumps(content, indent=1).encode(), mtime=0))
    print(f"Wrote {folder}.")


if __name__ == "__main__":
    main()
