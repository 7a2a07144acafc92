"""Prometheus metrics, the same for both forms of the service. They count only what is durable."""

import collections
from collections.abc import Iterable
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from stream.messages.events import AlertEvent, Event, Reason, Trigger

_LATENCIES = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 3600)


class Tally:
    """All that is needed of a batch's events once they are encoded. As dicts they are ten times as large."""

    def __init__(self) -> None:
        self.size = 0
        self.alerts: list[AlertEvent] = []
        self.rejections = collections.Counter[str]()
        self.revisions = collections.Counter[str]()

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            self.size += 1
            if event["type"] == "belief-update":
                continue
            if event["type"] == "alert":
                self.alerts.append(event)
            elif event["type"] == "rejected-report":
                self.rejections[event["reason"]] += 1
            else:
                self.revisions[event["trigger"]] += 1

    def by_type(self) -> dict[str, int]:
        others = {
            "alert": len(self.alerts),
            "rejected-report": self.rejections.total(),
            "revised-default": self.revisions.total(),
        }
        return {"belief-update": self.size - sum(others.values()), **others}


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self._reports = self._counter("reports", "Reports assessed, rejected ones included.")
        self._events = self._counter("events", "Events published.", "type")
        self._rejections = self._counter("rejections", "Rejected reports and readings.", "reason")
        self._revisions = self._counter("revisions", "Revisions of defaults and channels.", "trigger")
        self.forwarded = self._counter("forwarded", "Kafka records that were not in their PIR's partition.")
        self.failed_writes = self._counter("failed_writes", "Commits that failed, and whose work was undone.")
        self.pirs = self._gauge("pirs", "PIRs that this process serves.")
        self.damaged_pirs = self._gauge("damaged_pirs", "PIRs whose state cannot be used, or whose timers fail.")
        self.lag = self._gauge("lag", "Records that wait for this process.")
        self.commit_age = self._gauge("last_commit_age_seconds", "Since the last commit. An idle service commits too.")
        self.timers_age = self._gauge("timers_age_seconds", "Since the moment up to which silence has been counted.")
        self._latency = Histogram(
            "belief_stream_latency_seconds",
            "For each batch, the time from its oldest report's arrival until its events were durable.",
            buckets=_LATENCIES,
            registry=self.registry,
        )
        # A series that is absent until its first event hides that event from rate().
        self.count(0, Tally())
        for reason in get_args(Reason):
            self._rejections.labels(reason)
        for trigger in get_args(Trigger):
            self._revisions.labels(trigger)

    def count(self, reports: int, events: Tally, latency: float | None = None) -> None:
        """Count a batch once it is durable. `latency` is in seconds."""
        self._reports.inc(reports)
        if latency is not None:
            self._latency.observe(max(latency, 0))
        for counter, counts in [
            (self._events, events.by_type()),
            (self._rejections, events.rejections),
            (self._revisions, events.revisions),
        ]:
            for label, count in counts.items():
                counter.labels(label).inc(count)

    def _gauge(self, name: str, meaning: str) -> Gauge:
        return Gauge(f"belief_stream_{name}", meaning, registry=self.registry)

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"belief_stream_{name}", meaning, labels, registry=self.registry)
