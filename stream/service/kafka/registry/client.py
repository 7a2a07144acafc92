"""Fetches a schema, and those that it refers to, through Confluent's REST API, which other registries offer too."""

import ssl
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import aiohttp
import msgspec
from yarl import URL

_TIMEOUT = aiohttp.ClientTimeout(total=10)
_NO_SUCH_SCHEMA = 40403
_MAX_REFERENCES = 1000


class Unreachable(Exception):
    """The registry gave no answer that says anything of the schema."""


class Schema(NamedTuple):
    kind: str
    """AVRO, PROTOBUF or JSON."""
    text: str
    references: dict[str, str]
    """The text of each that it needs, by name. Each comes after those that it needs itself."""


class _Reference(msgspec.Struct):
    name: str
    subject: str
    version: int


class _Answer(msgspec.Struct, rename={"kind": "schemaType"}):
    schema: str | None = None
    kind: str | None = None
    references: list[_Reference] | None = None
    error_code: int | None = None


def registry_url(address: str) -> URL:
    """The ValueError leaves out the address, which may hold a password."""
    with suppress(ValueError):
        if (url := URL(address)).scheme in ("http", "https") and url.host:
            return url
    raise ValueError("a Schema Registry's address is a URL such as http://localhost:8081")


async def fetch_schema(url: URL, authority: Path | None, number: int) -> Schema | None:
    """None if the registry says that it has no such schema. Raises Unreachable."""
    try:
        connector = aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=authority) if authority else True)
        async with aiohttp.ClientSession(connector=connector, timeout=_TIMEOUT) as session:
            root = await _get(session, url / f"schemas/ids/{number}")
            if root.schema is not None and root.kind == "PROTOBUF":
                # Confluent's takes text that protoc refuses, so it is asked to compile it. Others send the text again.
                root = await _get(session, url / f"schemas/ids/{number}" % {"format": "serialized"})
            if root.schema is None:
                return None
            references: dict[str, str] = {}
            await _gather(session, url, root, references, set())
            return Schema(root.kind or "AVRO", root.schema, references)
    except (aiohttp.ClientConnectionError, OSError) as error:
        raise Unreachable(str(error) or "it does not answer") from None
    except aiohttp.ClientError as error:  # whose text may hold the URL
        raise Unreachable(f"its answer cannot be read ({type(error).__name__})") from None


async def _gather(session: aiohttp.ClientSession, url: URL, of: _Answer, found: dict[str, str], met: set[str]) -> None:
    for each in of.references or ():
        if each.name not in met and len(met) < _MAX_REFERENCES:
            met.add(each.name)
            subject = quote(each.subject, safe="")
            path = url.joinpath("subjects", subject, "versions", str(each.version), encoded=True)
            query = {"deleted": "true"} | ({"format": "serialized"} if of.kind == "PROTOBUF" else {})
            answer = await _get(session, path % query)
            await _gather(session, url, answer, found, met)
            found[each.name] = answer.schema or ""


async def _get(session: aiohttp.ClientSession, url: URL) -> _Answer:
    """Any other 404 than the registry's own for a missing schema comes of a wrong URL or a proxy."""
    async with session.get(url) as response:
        with suppress(msgspec.DecodeError):
            answer = msgspec.json.decode(await response.read(), type=_Answer)
            if answer.schema is not None if response.ok else answer.error_code == _NO_SUCH_SCHEMA:
                return answer
        raise Unreachable(f"it answers {response.status} {response.reason} for {url.path}, with no schema")
