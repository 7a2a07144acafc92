"""Two workers, disturbed in every way while reports flow, must give exactly the events of `replay`.

`python -m tests.kafka.chaos RUNS [SEED]` is the long form: 100,000 reports on 1,000 PIRs and three brokers, of which
one is also killed and one hangs. The tests run a short one on one broker.
Half of the PIRs are of a model with steps, whose reports also come late and are retracted and corrected.

A third model has a shared radar that breaks. When its PIRs learn of that depends on timing, so there the checks are
that each report counts once in its source's record, each sequence is used once, and the radar is set aside once.
"""

import json
import random
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.broker import Broker, ThreeBrokers
from tests.kafka import pumps
from tests.kafka.site import OUTPUTS, PATIENCE, Site, by_pir, eventually, replay
from tests.sources import strait
from tests.steps import hosts

SESSION_SECONDS = 2
LOOKS = [each | {"time": each["time"] - 10**7} for each in strait.looks(3, radar=strait.says_yes(1, 2))]


class Chaos:
    def __init__(self, brokers, site, models, seed):
        self.brokers, self.site, self.chance = brokers, site, random.Random(seed)
        self.outages = []
        self.arguments = [
            models,
            "--session-timeout",
            SESSION_SECONDS,
            "--lateness",
            "1d",
            "--broker-timeout",
            PATIENCE,
        ]
        self.workers = [site.serve(*self.arguments) for _ in range(2)]

    def kill(self):
        self.workers.pop(self.chance.randrange(2)).kill()
        self.workers.append(self.site.serve(*self.arguments))

    def join_and_leave(self):
        self.workers.pop(self.chance.randrange(2)).stop()
        self.workers.append(self.site.serve(*self.arguments))

    def pause(self):
        paused, other = self.chance.sample(self.workers, 2)
        seen = len(other.log)
        paused.process.send_signal(signal.SIGSTOP)
        eventually(lambda: "shards [0, 1, 2, 3]" in other.log[seen:])
        paused.process.send_signal(signal.SIGCONT)

    def restart_broker(self):
        broker = self.chance.choice(self.brokers)
        broker.stop()
        broker.start()

    def kill_broker(self):
        broker = self.chance.choice(self.brokers)
        broker.process.kill()
        broker.process.wait()
        self.go_on_without(broker)
        broker.start()

    def hang_broker(self):
        broker = self.chance.choice(self.brokers)
        broker.process.send_signal(signal.SIGSTOP)
        self.go_on_without(broker)
        broker.process.send_signal(signal.SIGCONT)

    def go_on_without(self, broker):
        """Until both workers have committed on all their shards, and their timers have run, since it failed."""
        failed = time.monotonic()
        time.sleep(1)

        def has_recovered(worker):
            since = time.monotonic() - failed - 1
            return max(worker.metric("last_commit_age"), worker.metric("timers_age")) < since

        eventually(lambda: all(map(has_recovered, self.workers)))
        self.outages.append(round(time.monotonic() - failed))

    def both_serve(self):
        one, other = (worker.ready().shards for worker in self.workers)
        return len(one) == 2 and sorted(one + other) == [0, 1, 2, 3]

    def tallies(self):
        return [each["reports"] for each in self.workers[0].get("/sources")["sources"] if each["model"] == "vessel"]

    def run(self, reports):
        # kcat's partitioner is not the workers', so most records are forwarded. Under a gateway's key they also wait.
        key = self.chance.choice([lambda pir: pir, lambda pir: f"gateway-{pir[-2:]}-out"])
        lines = [f"{key(report['pir'])}\t{json.dumps(report)}\n".encode() for report in reports]
        steps = [self.kill, self.join_and_leave, self.pause, self.restart_broker]
        if len(self.brokers) > 1:
            steps += [self.kill_broker, self.hang_broker]
        self.chance.shuffle(steps)
        eventually(self.both_serve)
        with (
            subprocess.Popen(self.site.producer("reports"), stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as kcat,
            ThreadPoolExecutor() as threads,
        ):
            for number, disturb in enumerate(steps):
                share = lines[len(lines) * number // len(steps) : len(lines) * (number + 1) // len(steps)]
                before = threads.submit(trickle, kcat.stdin, share[: len(share) * 3 // 4])
                time.sleep(self.chance.uniform(0.3, 1.4))
                disturb()
                before.result()
                after = threads.submit(trickle, kcat.stdin, share[len(share) * 3 // 4 :])
                eventually(self.both_serve)
                eventually(lambda: len(self.brokers) == 1 or self.site.in_sync())
                after.result()
        assert kcat.returncode == 0
        self.site.drain()
        one = self.workers[0]
        eventually(lambda: one.get("/pirs?only=revised&search=vessel")["total"] == strait.VESSELS)
        eventually(lambda: sum(self.tallies()) >= len(LOOKS))
        self.site.drain()
        assert self.tallies() == [len(LOOKS) // 3] * 3
        for worker in self.workers:
            worker.stop()


def trickle(pipe, lines, seconds=1.5, steps=75):
    for step in range(steps):
        pipe.write(b"".join(lines[len(lines) * step // steps : len(lines) * (step + 1) // steps]))
        pipe.flush()
        time.sleep(seconds / steps)


def compare(site, expected):
    """Counts, for a consumer of committed records, and for one that also reads aborted ones but drops repeats."""
    counts = {"events": len(expected)}
    for isolation in ("committed", "uncommitted"):
        events = site.events(*OUTPUTS, isolation=f"read_{isolation}")
        events = [event for event in events if not event["pir"].startswith("vessel/")]
        first = {event["id"]: event for event in reversed(events)}
        counts[isolation] = {
            "missing": len(expected.keys() - first.keys()),
            "wrong": sum(event != expected.get(event["id"]) for event in events),
            "repeats": len(events) - len(first),
        }
    vessels = by_pir(event for event in site.events() if event["pir"].startswith("vessel/"))
    assert [each["status"] for each in vessels.pop("vessel/")] == ["firing"]
    for own in vessels.values():
        assert [each["sequence"] for each in own] == [*range(1, len(own) + 1)]
        assert [each.get("fault") for each in own].count("discredited") == 1
        assert sum(each["type"] == "belief-update" and each["cause"] == "report" for each in own) == len(LOOKS) / len(
            vessels
        )
    counts["rollbacks"] = sum(worker.log.count("goes back to its last commit") for worker in site.workers)
    return counts


def is_exact(counts):
    return not any([*counts["committed"].values(), counts["uncommitted"]["missing"], counts["uncommitted"]["wrong"]])


def chaos(folder, count, pirs, seeds, cluster=Broker):
    """Yields the counts of a run for each seed."""
    feeds = [each.reports(count // 2, pirs // 2) for each in (pumps, hosts)]
    reports = [report for pair in zip(*feeds, strict=True) for report in pair]
    files, models = Site("", folder), folder / "models"
    models.mkdir()
    files.write("models/pump.yaml", pumps.MODEL)
    files.write("models/host.yaml", hosts.MODEL)
    expected = {event["id"]: event for event in replay(models, files.write("log.jsonl", reports))}
    assert {event["type"] for event in expected.values()} == {"belief-update", "revised-default", "alert"}
    files.write("models/vessel.json", json.dumps(strait.strait()))
    spread = [(place / len(each), report) for each in (reports, LOOKS) for place, report in enumerate(each)]
    reports = [report for _, report in sorted(spread, key=lambda pair: pair[0])]
    with cluster() as broker:
        for seed in seeds:
            with Site(broker.address, folder) as site:
                try:
                    (run := Chaos(getattr(broker, "brokers", [broker]), site, models, seed)).run(reports)
                except BaseException:
                    print(
                        *(f"{each.log}status {each.process.poll()}" for each in site.workers), sep="\n", file=sys.stderr
                    )
                    raise
                yield compare(site, expected) | {"seconds to recover": run.outages}
                site.delete_topics()


if __name__ == "__main__":
    runs, first, exact = int(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0, 0
    with tempfile.TemporaryDirectory() as scratch:
        for seed, counts in enumerate(
            chaos(Path(scratch), 100_000, 1000, range(first, first + runs), ThreeBrokers), first
        ):
            exact += is_exact(counts)
            print(f"{time.strftime('%T')} seed {seed}: {counts}", flush=True)
    print(f"{exact} of {runs} runs gave exactly the events of replay.")
    sys.exit(exact < runs)
