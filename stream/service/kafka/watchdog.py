"""Turns a broker that hangs into one that is down, which aiokafka knows how to do without.

A hung broker keeps its connections open and accepts new ones. aiokafka would wait out its timeout on each request in
turn, and while it connects to one broker it connects to no other. So each broker is asked a trivial question every
second. One that stays silent has its connections closed, and new ones fail at once, until it answers again.
"""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from typing import Any
from weakref import WeakSet

import aiokafka.conn
from aiokafka.conn import AIOKafkaConnection, CloseReason
from aiokafka.errors import KafkaConnectionError, KafkaError
from aiokafka.protocol.admin import ApiVersionRequest

SILENT_SECONDS = 5
_UNUSED_SECONDS = 60
_WATCHDOG: ContextVar["Watchdog"] = ContextVar("watchdog")
_log = logging.getLogger(__name__)


class Watchdog:
    """It watches the connections of the task that makes it, and of the tasks which that goes on to start."""

    def __init__(self, security: Mapping[str, Any]) -> None:
        self._security = security
        self._brokers: dict[tuple[str, int], _Broker] = {}
        aiokafka.conn.AIOKafkaConnection = _Connection
        _WATCHDOG.set(self)

    def broker(self, host: str, port: int) -> "_Broker":
        broker = self._brokers.get((host, port))
        if broker is None or broker.watching.done():
            broker = self._brokers[host, port] = _Broker(host, port, self._security)
        return broker

    async def close(self) -> None:
        tasks = [broker.watching for broker in self._brokers.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


class _Broker:
    def __init__(self, host: str, port: int, security: Mapping[str, Any]) -> None:
        self._name = f"{host}:{port}"
        self._connect = partial(AIOKafkaConnection, host, port, request_timeout_ms=10_000, **security)
        self._silent = self._unused = 0
        """Seconds, counted one by one, so that a pause of this process does not count against the broker."""
        self._connections = WeakSet[AIOKafkaConnection]()
        self._attempts: set[asyncio.Timeout] = set()
        self.watching = asyncio.create_task(self._watch())

    async def open(self, connection: "_Connection") -> Any:
        self._unused = 0
        if self._silent >= SILENT_SECONDS:
            await asyncio.sleep(0.05)  # some of aiokafka's retries have no pause of their own
            raise KafkaConnectionError(f"{self._name} does not answer")
        async with asyncio.timeout(None) as attempt:
            self._attempts.add(attempt)
            try:
                streams = await AIOKafkaConnection.connect(connection)
            finally:
                self._attempts.discard(attempt)
        self._connections.add(connection)
        return streams

    async def _watch(self) -> None:
        """Until the broker is no longer used, since it may have left the cluster for good."""
        asking = asyncio.create_task(self._ask())
        try:
            while self._unused < _UNUSED_SECONDS:
                await asyncio.sleep(1)
                self._unused = 0 if any(each.connected() for each in self._connections) else self._unused + 1
                self._silent += 1
                if self._silent == SILENT_SECONDS:
                    self._cut_off()
        finally:
            asking.cancel()

    async def _ask(self) -> None:
        while True:
            connection = self._connect()
            try:
                with suppress(KafkaError, OSError):
                    await connection.connect()
                    while True:
                        await connection.send(ApiVersionRequest())
                        if self._silent >= SILENT_SECONDS:
                            _log.warning("The broker at %s answers again.", self._name)
                        self._silent = 0
                        await asyncio.sleep(1)
            finally:
                connection.close()
            await asyncio.sleep(0.5)

    def _cut_off(self) -> None:
        _log.warning("The broker at %s has not answered for %d s, and is taken to be down.", self._name, self._silent)
        for attempt in self._attempts:
            attempt.reschedule(0)
        for connection in [*self._connections]:
            connection.close(CloseReason.CONNECTION_BROKEN)


class _Connection(AIOKafkaConnection):  # type: ignore[misc]
    async def connect(self) -> Any:
        if (watchdog := _WATCHDOG.get(None)) is None:
            return await super().connect()
        return await watchdog.broker(self.host, self.port).open(self)
