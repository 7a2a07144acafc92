"""Reports and overrides in, events out."""

from hashlib import sha256
from typing import Annotated, Literal

import orjson
from aiohttp import web
from pydantic import BeforeValidator
from typing_extensions import TypedDict

from stream.messages.events import Reason, documented
from stream.service.http import sse
from stream.service.http.exchange import BACKEND, Asked, answer, body, query, view
from stream.service.http.payloads import split

LINE_TYPES = ("application/x-ndjson", "application/jsonl")

EventType = Literal["belief-update", "revised-default", "alert", "rejected-report"]


@documented
class Rejected(TypedDict):
    index: int
    """Its position among the request's reports, from 0."""
    report: str | None
    pir: str | None
    reason: Reason
    message: str


@documented
class Receipt(TypedDict):
    accepted: int
    """How many reports were taken whole."""
    rejected: list[Rejected]
    """A line for each report that was rejected, and for each reading that was rejected alone."""


class Override(Asked):
    variable: str
    source: str | None = None
    """Set for a channel, and absent for a declared default."""
    level: str
    """The level to pin it at, or `auto` to release it."""


class EventsQuery(Asked):
    pir: str | None = None
    """Only this PIR's events."""
    type: Annotated[list[EventType], BeforeValidator(lambda text: text.split(","))] = []  # noqa: RUF012
    """Only events of these types."""
    after: str | None = None
    """The id to go on from, for a client that cannot set `Last-Event-ID`. `0` is the oldest event that is kept."""


async def post_reports(request: web.Request) -> web.Response:
    """Post reports.

    The body is one JSON object, an array, or JSON Lines. The answer comes once they are durable, and names those that
    were rejected; the others count. A retry with the same `Idempotency-Key` header and body counts once.
    """
    content = await request.read()
    payloads = split(content, lines=request.content_type in LINE_TYPES)
    key = None
    if given := request.headers.get("Idempotency-Key"):
        key = sha256(given.encode(errors="surrogateescape") + b"\n" + content).hexdigest()[:32]
    rejected = [
        Rejected(
            index=index, report=event["report"], pir=event["pir"], reason=event["reason"], message=event["message"]
        )
        for index, event in await request.app[BACKEND].submit(payloads, key)
    ]
    return answer(Receipt(accepted=len(payloads) - len({line["index"] for line in rejected}), rejected=rejected))


async def post_override(request: web.Request) -> web.Response:
    """Pin a default or a channel at a level, or release it. With a `*` in the subject, on all PIRs that match.

    It is posted as a report, and so is durable before the answer. One that is rejected gets the status 422.
    """
    override = await body(request, Override)
    pir = request.match_info["pir"] if "*" in request.match_info["pir"] else (await view(request))[1]
    report = orjson.dumps({"pir": pir, **override.model_dump(exclude_none=True)})
    if rejections := await request.app[BACKEND].submit([report]):
        raise web.HTTPUnprocessableEntity(text=rejections[0][1]["message"])
    return answer(Receipt(accepted=1, rejected=[]))


async def follow_events(request: web.Request) -> web.StreamResponse:
    """Follow the events, as Server-Sent Events.

    The stream starts from now, or from just after `Last-Event-ID`. Where events in between are no longer kept, it
    sends a `history-lost` event and goes on from the oldest that is.
    """
    asked = query(request, EventsQuery)
    after = request.headers.get("Last-Event-ID") or asked.after
    return await sse.stream(request, request.app[BACKEND].follow(after, asked.pir), asked.type)
