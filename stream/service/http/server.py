"""The application, and the socket that it listens on."""

import logging
import socket
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import NamedTuple

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from stream.model import Model
from stream.service import console
from stream.service.backend import Backend, Unavailable
from stream.service.http import sse
from stream.service.http.exchange import BACKEND, MODELS, answer
from stream.service.http.guard import add_headers, guard
from stream.service.http.openapi import OPERATIONS
from stream.service.http.payloads import MAX_BODY_BYTES
from stream.service.http.study import STUDY, WHAT_IFS, Study

SHUTDOWN_SECONDS = 10

# The error for a garbled request quotes its headers, the token among them. Its sender is told; the log is not.
_GARBLED = (HttpProcessingError, web.RequestPayloadError)
_log = logging.getLogger(__name__)
_log.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], _GARBLED)))


class Listener(NamedTuple):
    """A bound socket, and the token that its callers must show."""

    socket: socket.socket
    token: str | None = None

    @classmethod
    def bind(cls, host: str, port: int, token: str | None = None) -> "Listener":
        return cls(socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET), token)

    @property
    def url(self) -> str:
        host, port = self.socket.getsockname()[:2]
        return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@asynccontextmanager
async def listening(listener: Listener, backend: Backend, models: Mapping[str, Model]) -> AsyncIterator[None]:
    """Answer requests. On the way out, those under way are finished."""
    runner = web.AppRunner(
        _application(backend, models, listener.token),
        access_log=None,
        logger=_log,
        handler_cancellation=True,
        shutdown_timeout=SHUTDOWN_SECONDS,
    )
    await runner.setup()
    try:
        await web.SockSite(runner, listener.socket).start()
        yield
    finally:
        await runner.cleanup()


def _application(backend: Backend, models: Mapping[str, Model], token: str | None) -> web.Application:
    public = {operation.handler for operation in OPERATIONS if operation.public} | {console.page}
    app = web.Application(middlewares=[_errors_as_json, guard(token, public)], client_max_size=MAX_BODY_BYTES)
    app[BACKEND], app[MODELS], app[sse.STREAMS] = backend, models, {}
    for operation in OPERATIONS:
        # A PIR's name may hold anything, slashes too, so it always comes last.
        app.router.add_route(operation.method, operation.path.replace("{pir}", r"{pir:[\s\S]+}"), operation.handler)
    app.router.add_get("/", console.page)
    app.router.add_get("/console/{file:.+}", console.page)
    for key in (STUDY, WHAT_IFS):
        app[key] = study = Study()
        app.on_shutdown.append(study.close)
    app.on_response_prepare.append(add_headers)
    app.on_shutdown.append(sse.end_streams)
    return app


@web.middleware
async def _errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except Unavailable as error:
        return answer({"message": str(error)}, 503, {"Retry-After": "1"})
    except web.RequestPayloadError:
        return answer({"message": "The body is cut short, or is not in its Content-Encoding."}, 400)
    except web.HTTPError as error:
        headers = {name: error.headers[name] for name in ("Allow", "WWW-Authenticate") if name in error.headers}
        return answer({"message": error.text}, error.status, headers)
