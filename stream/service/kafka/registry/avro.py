"""Avro, through fastavro."""

import io
from collections.abc import Callable
from typing import Any

import fastavro
import orjson
from pydantic_core import to_json

from stream.service.kafka.registry.client import Schema


def decoder(schema: Schema) -> Callable[[bytes], bytes]:
    named: dict[str, Any] = {}
    for text in schema.references.values():
        fastavro.parse_schema(orjson.loads(text), named)
    parsed = fastavro.parse_schema(orjson.loads(schema.text), named)

    def decode(body: bytes) -> bytes:
        stream = io.BytesIO(body)
        record = fastavro.schemaless_reader(stream, parsed)
        if stream.tell() < len(body):  # Avro has no other sign of having been written with another schema
            raise ValueError("bytes are left over")
        return to_json(record, bytes_mode="base64")

    return decode
