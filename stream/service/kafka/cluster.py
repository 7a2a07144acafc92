"""Connections to the cluster. aiokafka retries for ever, so every wait on a broker goes through `within`."""

import asyncio
import logging
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from itertools import count
from typing import Any, Self, TypeVar

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRecord, TopicPartition, errors
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.conn import collect_hosts, create_conn
from aiokafka.protocol.metadata import MetadataRequest

from stream.service.kafka import batches
from stream.service.kafka.oauth import NoToken, Tokens
from stream.service.kafka.options import KafkaOptions
from stream.service.kafka.watchdog import Watchdog

T = TypeVar("T")
Offsets = dict[TopicPartition, int]

REFUSALS = (
    errors.ClusterAuthorizationFailedError,
    errors.CorruptRecordException,
    errors.GroupAuthorizationFailedError,
    errors.InvalidTimestampError,
    errors.MessageSizeTooLargeError,
    errors.RecordListTooLargeError,
    errors.TopicAuthorizationFailedError,
    errors.TransactionalIdAuthorizationFailed,
)
"""Errors that no retry will cure."""

_REQUEST_SECONDS = 15
_FIRST_CONTACT_SECONDS = 10
_log = logging.getLogger(__name__)


class ClusterError(Exception):
    """The cluster, or what is on it, does not let the work go on. The message is for the operator."""


class Cluster:
    def __init__(self, options: KafkaOptions) -> None:
        self.options = options
        self._security = _security(options)
        # aiokafka logs every retry as an error, ten times a second. What matters is reported from here instead.
        logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
        batches.install()

    async def __aenter__(self) -> Self:
        await self._make_contact()
        self._watchdog = Watchdog(self._security)
        self.admin = AIOKafkaAdminClient(**self._settings())
        self._offsets = self.consumer(isolation_level="read_uncommitted")
        try:
            await self.retry(self.admin.start, "connecting")
            await self.start(self._offsets)
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(self.stop(self._offsets), self.admin.close())
        await self._watchdog.close()

    def consumer(self, **settings: Any) -> AIOKafkaConsumer:
        usual = {"isolation_level": "read_committed", "enable_auto_commit": False, "fetch_max_wait_ms": 100}
        return AIOKafkaConsumer(**self._settings() | usual | {"fetch_max_bytes": 8 << 20} | settings)

    def producer(self, **settings: Any) -> AIOKafkaProducer:
        return AIOKafkaProducer(**self._settings(), enable_idempotence=True, **settings)

    async def start(self, client: AIOKafkaConsumer | AIOKafkaProducer, doing: str = "connecting") -> None:
        try:
            await self.retry(client.start, doing)
        except BaseException:
            await self.stop(client)
            raise

    async def stop(self, client: AIOKafkaConsumer | AIOKafkaProducer) -> None:
        """Waits only briefly, since nothing depends on the client closing cleanly."""
        stopping = asyncio.ensure_future(client.stop())
        stopping.add_done_callback(lambda task: task.cancelled() or task.exception())
        await asyncio.wait([stopping], timeout=2)

    async def within(self, work: Awaitable[T], doing: str, grace: float = 0) -> T:
        """Await `work`, or raise ClusterError after the broker timeout plus `grace` seconds.

        Seconds are counted one by one, so that a pause of this process does not count against the broker.
        """
        task, limit = asyncio.ensure_future(work), self.options.broker_timeout + grace
        try:
            for waited in count(1):
                await asyncio.wait([task], timeout=1)
                if task.done() or waited >= limit:
                    break
                if waited == 10 + grace:
                    _log.warning("Waiting for Kafka at %s, while %s.", self.options.broker, doing)
            if task.cancelled():  # by aiokafka; a CancelledError would stop the caller silently
                raise errors.KafkaConnectionError("a request was abandoned")
            if task.done():
                return task.result()
            raise ClusterError(f"Kafka at {self.options.broker} has been unavailable for {limit:g} s, while {doing}.")
        finally:
            task.cancel()
            task.add_done_callback(lambda task: task.cancelled() or task.exception())

    async def retry(self, request: Callable[[], Awaitable[T]], doing: str) -> T:
        """Repeat a request until it is answered."""

        async def repeat() -> T:
            while True:
                try:
                    return await request()
                except REFUSALS as error:
                    raise ClusterError(f"Kafka refused a request, while {doing}: {error}.") from None
                except (errors.KafkaError, OSError, AssertionError):  # aiokafka asserts that a broker is known
                    await asyncio.sleep(0.2)

        return await self.within(repeat(), doing)

    async def starts(self, partitions: Iterable[TopicPartition]) -> Offsets:
        asked = list(partitions)
        return dict(await self.retry(lambda: self._offsets.beginning_offsets(asked), "finding where topics start"))

    async def ends(self, partitions: Iterable[TopicPartition]) -> Offsets:
        """Just past all that has been written, open transactions included."""
        asked = list(partitions)
        return dict(await self.retry(lambda: self._offsets.end_offsets(asked), "finding where topics end"))

    @asynccontextmanager
    async def reader(self, starts: Mapping[TopicPartition, int]) -> AsyncIterator[AIOKafkaConsumer]:
        consumer = self.consumer(auto_offset_reset="earliest")
        await self.start(consumer)
        try:
            consumer.assign(list(starts))
            for partition, offset in starts.items():
                consumer.seek(partition, offset)
            yield consumer
        finally:
            await self.stop(consumer)

    async def read(self, starts: Offsets, ends: Offsets) -> AsyncIterator[list[ConsumerRecord]]:
        """The committed records from each start up to its end, in order within a partition."""
        positions = {partition: start for partition, start in starts.items() if start < ends[partition]}
        if positions:
            async with self.reader(positions) as consumer:
                while behind := [partition for partition in positions if positions[partition] < ends[partition]]:
                    fetched = await self.within(advance(consumer, behind, positions), f"reading {behind[0].topic}")
                    for partition, records in fetched.items():
                        yield [record for record in records if record.offset < ends[partition]]

    def _settings(self) -> dict[str, Any]:
        return {"bootstrap_servers": self._servers, "request_timeout_ms": _REQUEST_SECONDS * 1000, **self._security}

    @property
    def _servers(self) -> list[str]:
        return [server.strip() for server in self.options.broker.split(",")]

    async def _make_contact(self) -> None:
        """aiokafka's own bootstrap does not tell a wrong password or certificate from a broker that is down."""
        where, why = f"Kafka at {self.options.broker}", "it did not answer"
        try:
            hosts = collect_hosts(self._servers)
        except ValueError:
            raise ClusterError(f"Write the broker as HOST:PORT, not {self.options.broker!r}.") from None
        with suppress(TimeoutError):
            async with asyncio.timeout(min(self.options.broker_timeout, _FIRST_CONTACT_SECONDS)):
                for attempt in count():
                    host, port, _ = hosts[attempt % len(hosts)]
                    try:
                        return await self._greet(host, port)
                    except NoToken as error:
                        why = error.args[0]
                    except (errors.SaslAuthenticationFailed, errors.UnsupportedSaslMechanismError) as error:
                        login = f"{self.options.sasl_username or 'the token'} with {self.options.sasl_mechanism}"
                        raise ClusterError(f"{where} refused the login of {login}: {type(error).__name__}.") from None
                    except ssl.SSLError as error:
                        raise ClusterError(f"TLS with {where} failed: {error}.") from None
                    except (errors.KafkaError, ConnectionResetError):
                        why = "it closed the connection. Check the --tls and --sasl options"
                    except (OSError, OverflowError) as error:
                        why = str(error) or why
                    await asyncio.sleep(0.25)
        raise ClusterError(f"Cannot reach {where}: {why}.")

    async def _greet(self, host: str, port: int) -> None:
        connection = await create_conn(host, port, request_timeout_ms=4000, **self._security)
        try:
            # aiokafka takes the refusal of a token for its acceptance. The broker then tells it nothing.
            if (
                self.options.sasl_mechanism == "OAUTHBEARER"
                and not (await connection.send(MetadataRequest([]))).brokers
            ):
                raise errors.SaslAuthenticationFailed
        finally:
            connection.close()


async def advance(
    consumer: AIOKafkaConsumer, partitions: list[TopicPartition], positions: Offsets
) -> dict[TopicPartition, list[ConsumerRecord]]:
    """Fetch until a position moves. There may be no records, since positions also move past transaction markers."""
    while True:
        fetched: dict[TopicPartition, list[ConsumerRecord]] = await consumer.getmany(*partitions, timeout_ms=20)
        reached = {partition: await consumer.position(partition) for partition in partitions}
        if not reached.items() <= positions.items():
            positions.update(reached)
            return fetched


def _security(options: KafkaOptions) -> dict[str, Any]:
    settings: dict[str, Any] = {"client_id": "belief-stream", "security_protocol": "PLAINTEXT"}
    if options.tls or options.tls_ca or options.tls_cert or options.tls_key:
        try:
            context = ssl.create_default_context(cafile=options.tls_ca)
            if options.tls_ca:
                # From Python 3.13 an authority needs extensions that `openssl req -x509` omits, and Kafka does not ask.
                context.verify_flags &= ~ssl.VERIFY_X509_STRICT
            if identity := options.tls_cert or options.tls_key:
                context.load_cert_chain(identity, options.tls_key, password="")
        except OSError as error:
            raise ClusterError(
                f"The files of the --tls options must be PEM, with the key unencrypted: {error}."
            ) from None
        settings |= {"security_protocol": "SSL", "ssl_context": context}
    if options.sasl_username is not None or options.sasl_token_file:
        if options.sasl_mechanism in ("PLAIN", "OAUTHBEARER") and "ssl_context" not in settings:
            _log.warning("SASL %s without --tls sends its secret unencrypted.", options.sasl_mechanism)
        settings |= {
            "security_protocol": "SASL_" + settings["security_protocol"],
            "sasl_mechanism": options.sasl_mechanism,
            "sasl_plain_username": options.sasl_username,
            "sasl_plain_password": options.sasl_password,
            "sasl_oauth_token_provider": Tokens(options),
        }
    return settings
