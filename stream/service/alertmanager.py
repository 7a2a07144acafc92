"""Delivery of alerts to Prometheus Alertmanager.

Alertmanager keeps alerts in memory, and ends one that it stops hearing of. So each instance is told of every change
at once, and of the whole picture at intervals and after any failure. There is no queue to grow while it is down.
An alert is resolved only by its own `resolved` event: one that merely leaves this worker may be firing on another.
"""

import asyncio
import logging
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from time import monotonic, time_ns

import aiohttp
import orjson
from yarl import URL

from stream.messages.events import AlertEvent
from stream.messages.times import format_time, parse_time
from stream.service.backend import Backend, Unavailable

RESEND_SECONDS = 30.0
"""Well inside Alertmanager's `resolve_timeout`, which is 5 minutes unless set."""
FIRST_RETRY_SECONDS = 0.5
TIMEOUT_SECONDS = 10.0
KEEP_RESOLVED_SECONDS = 15 * 60.0
MOST_KEPT = 10_000
BATCH = 200

log = logging.getLogger(__name__)

_Key = tuple[str, str, str | None, str]


def endpoint(address: str) -> URL:
    """Where to post, given an Alertmanager's address. The ValueError leaves out the address, which may be secret."""
    with suppress(ValueError):
        url = URL(address)
        if url.scheme in ("http", "https") and url.host:
            path = url.path.rstrip("/").removesuffix("/api/v2/alerts")
            return url.with_path(f"{path}/api/v2/alerts").with_query(url.query)
    raise ValueError("an Alertmanager's address is a URL such as http://localhost:9093")


async def deliver(backend: Backend, urls: Sequence[str]) -> None:
    """Keep every Alertmanager up to date, until cancelled."""
    picture = _Picture(backend)
    timeout = aiohttp.ClientTimeout(total=TIMEOUT_SECONDS)
    async with aiohttp.ClientSession(timeout=timeout) as session, asyncio.TaskGroup() as group:
        instances = [_Instance(endpoint(url), session, picture) for url in urls]
        for instance in instances:
            group.create_task(instance.run())
        async for events in backend.alerts():
            picture.note(events)
            for instance in instances:
                instance.note(events)


class _Picture:
    """What is firing here, and what has lately resolved."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._resolved: dict[_Key, tuple[float, AlertEvent]] = {}

    def note(self, events: Iterable[AlertEvent]) -> None:
        for event in events:
            self._resolved.pop(_key(event), None)
            if event["status"] == "resolved":
                self._resolved[_key(event)] = (monotonic() + KEEP_RESOLVED_SECONDS, event)
        for key in list(self._resolved)[:-MOST_KEPT]:
            del self._resolved[key]

    async def whole(self) -> list[AlertEvent]:
        self._resolved = {key: kept for key, kept in self._resolved.items() if kept[0] > monotonic()}
        anywhere = await self._firing_anywhere() if self._resolved else None
        firing = {_key(event): event for event in self._backend.firing()}
        if anywhere is None:
            return list(firing.values())
        # Since it resolved, a PIR may have moved to another worker and fired again.
        elsewhere = anywhere - {key[:2] for key in firing}
        resolved = [
            event for key, (_, event) in self._resolved.items() if key not in firing and key[:2] not in elsewhere
        ]
        return [*firing.values(), *resolved]

    async def _firing_anywhere(self) -> set[tuple[str, str]] | None:
        with suppress(Unavailable, TimeoutError):
            summaries = await asyncio.wait_for(self._backend.summaries(), TIMEOUT_SECONDS)
            return {(summary["pir"], name) for summary in summaries for name in summary["firing"]}
        return None


class _Instance:
    """One Alertmanager, with a task of its own so that it holds up no other."""

    def __init__(self, url: URL, session: aiohttp.ClientSession, picture: _Picture) -> None:
        self._url, self._session, self._picture = url, session, picture
        self._name = str(url.origin())  # without the user, password, path or query
        self._changes: dict[_Key, AlertEvent] = {}
        self._changed = asyncio.Event()
        self._resend_at = 0.0

    def note(self, events: Iterable[AlertEvent]) -> None:
        self._changes.update((_key(event), event) for event in events)
        if len(self._changes) > MOST_KEPT:
            self._changes, self._resend_at = {}, 0.0
        self._changed.set()

    async def run(self) -> None:
        pause = 0.0
        while True:
            if failure := await self._send(await self._next()):
                if not pause:
                    log.warning("Cannot deliver alerts to %s (%s). Retrying until it answers.", self._name, failure)
                pause = min(2 * pause or FIRST_RETRY_SECONDS, RESEND_SECONDS)
                self._resend_at = 0.0
                await asyncio.sleep(pause)
            elif pause:
                log.warning("Alerts are reaching %s again.", self._name)
                pause = 0.0

    async def _next(self) -> list[AlertEvent]:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._changed.wait(), max(0, self._resend_at - monotonic()))
        self._changed.clear()
        changes, self._changes = self._changes, {}
        if monotonic() < self._resend_at:
            return list(changes.values())
        self._resend_at = monotonic() + RESEND_SECONDS
        return await self._picture.whole()

    async def _send(self, events: Sequence[AlertEvent]) -> str | None:
        """Returns why it failed. Even no alerts are posted, so that a wrong address shows before it matters."""
        refused = None
        for start in range(0, len(events) or 1, BATCH):
            body = orjson.dumps([_postable(event, time_ns()) for event in events[start : start + BATCH]])
            try:
                async with self._session.post(
                    self._url, data=body, headers={"Content-Type": "application/json"}, allow_redirects=False
                ) as response:
                    if not 200 <= response.status < 300:
                        refused = f"HTTP {response.status}"  # which need not be true of the next batch
            except (aiohttp.ClientError, OSError, ValueError) as error:
                return getattr(error, "strerror", None) or type(error).__name__  # its text may quote the URL
        return refused


def _key(event: AlertEvent) -> _Key:
    return event["pir"], event["name"], event["source"], event["variable"]


def _postable(event: AlertEvent, now: int) -> dict[str, object]:
    """Labels are an alert's identity, so whatever changes goes in annotations."""
    labels = {
        "alertname": event["name"],
        "pir": event["pir"],
        "model": event["pir"].partition("/")[0],
        "variable": event["variable"],
        "source": event["source"] or "",
    }
    for name, value in event["labels"].items():
        valid = re.sub(r"^(?![A-Za-z_])", "_", re.sub(r"[^A-Za-z0-9_]", "_", name))
        while valid in labels:
            valid += "_"
        labels[valid] = value
    annotations = {"summary": event["message"], "cause": event["cause"], "event_id": event["id"]}
    annotations["since"] = event["since"]
    if event.get("no_data"):
        annotations["no_data"] = "true"
    if event["value"] is not None:
        annotations["value"] = f"{event['value']:.6g}"
    # A PIR's clock may be ahead of ours, and Alertmanager takes an alert that ends in the future as still firing.
    # It counts `group_wait` from `startsAt`, so that is when the alert fired, and not when its `for` began. A resolved
    # alert keeps the earlier start that Alertmanager has for it.
    changed = format_time(min(parse_time(event["time"]), now))
    return {
        "labels": {name: value for name, value in labels.items() if value},
        "annotations": annotations,
        "startsAt": changed,
        **({"endsAt": changed} if event["status"] == "resolved" else {}),
    }
