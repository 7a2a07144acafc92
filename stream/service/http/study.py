"""Questions that can take seconds are put to a copy of the PIR, in a thread, so that assessment goes on."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from aiohttp import web

from stream.assess import Assessor
from stream.explain import Unexplainable
from stream.messages.rejection import Rejection
from stream.model import ModelError
from stream.service.backend import Unavailable
from stream.service.http.exchange import view

T = TypeVar("T")


class Study:
    """One thread, with an assessor of its own that holds one PIR at a time."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "study")
        self._assessor: Assessor | None = None
        self._closing = False

    async def ask(self, request: web.Request, question: Callable[[Assessor, str], T]) -> T:
        """The answer for the PIR that the request's path names."""
        live, pir = await view(request)
        state = live.save(pir)

        def on_a_copy() -> T:
            self.check_open()
            self._assessor = self._assessor or live.blank()
            self._assessor.restore(pir, state)
            try:
                return question(self._assessor, pir)
            except (Unexplainable, Rejection, ModelError) as error:
                raise web.HTTPUnprocessableEntity(text=str(error)) from None
            finally:
                self._assessor.forget(pir)

        return await asyncio.get_running_loop().run_in_executor(self._thread, on_a_copy)

    def check_open(self) -> None:
        """A thread cannot be stopped from outside, so a long question calls this as it goes."""
        if self._closing:
            raise Unavailable("The service is stopping.")

    async def close(self, app: web.Application) -> None:
        self._closing = True


STUDY = web.AppKey("study", Study)
WHAT_IFS = web.AppKey("what-ifs", Study)
"""They have a thread of their own, since their length is their senders' choice."""
