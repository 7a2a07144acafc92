"""The API's operations. The routes and the OpenAPI document are both made from this one table."""

from functools import cache
from importlib.metadata import version
from inspect import getdoc
from typing import Any, NamedTuple

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import TypeAdapter

from stream.explain.types import Explanation, WhatIf
from stream.messages.events import Event, Status
from stream.service.http import feed, models, pirs, probes, reasons
from stream.service.http.exchange import Asked, answer

JSON = "application/json"
Json = dict[str, Any]


class Operation(NamedTuple):
    """The handler's name and docstring are the operation's."""

    method: str
    path: str
    handler: Handler
    answer: Any
    body: Any = None
    query: type[Asked] | None = None
    header: str | None = None
    media: str = JSON
    public: bool = False


async def read_openapi(request: web.Request) -> web.Response:
    """Read this document."""
    return answer(document())


OPERATIONS = (
    Operation("POST", "/reports", feed.post_reports, feed.Receipt, body=Json | list[Json], header="Idempotency-Key"),
    Operation(
        "GET",
        "/events",
        feed.follow_events,
        Event,
        query=feed.EventsQuery,
        header="Last-Event-ID",
        media="text/event-stream",
    ),
    Operation("GET", "/pirs", pirs.list_pirs, pirs.PirList, query=pirs.ListQuery),
    Operation("GET", "/pirs/{pir}", pirs.read_pir, Status),
    Operation("GET", "/history/{pir}", pirs.read_history, pirs.History, query=pirs.HistoryQuery),
    Operation("GET", "/beliefs/{pir}", reasons.read_beliefs, reasons.AllBeliefs, query=reasons.BeliefsQuery),
    Operation("GET", "/explain/{pir}", reasons.explain_pir, Explanation, query=reasons.ExplainQuery),
    Operation("POST", "/what-if/{pir}", reasons.ask_what_if, WhatIf, body=reasons.Supposition),
    Operation("POST", "/overrides/{pir}", feed.post_override, feed.Receipt, body=feed.Override),
    Operation("GET", "/sources", pirs.list_sources, pirs.SourceList),
    Operation("GET", "/models", models.list_models, models.ModelList),
    Operation("GET", "/models/{model}", models.read_model, models.Graph),
    Operation("GET", "/healthz", probes.check_health, probes.Message, public=True),
    Operation("GET", "/readyz", probes.check_readiness, probes.Message, public=True),
    Operation("GET", "/metrics", probes.read_metrics, str, media="text/plain"),
    Operation("GET", "/openapi.json", read_openapi, Json, public=True),
)


@cache
def document() -> Json:
    kinds = [probes.Message, *(kind for operation in OPERATIONS for kind in (operation.answer, operation.body) if kind)]
    found, definitions = TypeAdapter.json_schemas(
        [(kind, "validation", TypeAdapter(kind)) for kind in kinds], ref_template="#/components/schemas/{model}"
    )
    schemas = {kind: schema for (kind, _), schema in found.items()}
    return {
        "openapi": "3.1.0",
        "info": {"title": "belief-stream", "version": version("belief-stream")},
        "security": [{"token": []}, {}],
        "paths": {
            operation.path: {operation.method.lower(): _described(operation, schemas)} for operation in OPERATIONS
        },
        "components": {
            "schemas": definitions["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _described(operation: Operation, schemas: dict[Any, Json]) -> Json:
    summary, _, details = (getdoc(operation.handler) or "").partition("\n\n")
    described: Json = {
        "operationId": operation.handler.__name__,
        "summary": summary,
        "description": " ".join(details.split()),
        "parameters": _parameters(operation),
        "responses": {
            "200": {"description": "Done.", "content": {operation.media: {"schema": schemas[operation.answer]}}},
            "default": {
                "description": "Not done; the message says why. After 503, try again.",
                "content": {JSON: {"schema": schemas[probes.Message]}},
            },
        },
    }
    if operation.body:
        described["requestBody"] = {"required": True, "content": {JSON: {"schema": schemas[operation.body]}}}
    if operation.handler is feed.post_reports:
        described["requestBody"]["content"] |= {media: {"schema": {"type": "string"}} for media in feed.LINE_TYPES}
    if operation.public:
        described["security"] = []
    return {key: value for key, value in described.items() if value != ""}


def _parameters(operation: Operation) -> list[Json]:
    text = {"type": "string"}
    parameters: list[Json] = [
        {"name": part.strip("{}"), "in": "path", "required": True, "schema": text}
        for part in operation.path.split("/")
        if part.startswith("{")
    ]
    if operation.query:
        fields = operation.query.model_json_schema()["properties"]
        parameters += [{"name": name, "in": "query", "schema": schema} for name, schema in fields.items()]
    if operation.header:
        parameters.append({"name": operation.header, "in": "header", "schema": text})
    return parameters
