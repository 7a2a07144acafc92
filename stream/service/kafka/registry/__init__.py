"""Records in Avro, Protobuf or JSON Schema, whose schemas are in a Schema Registry. Each is decoded to JSON."""

from stream.service.kafka.registry.client import registry_url
from stream.service.kafka.registry.schemas import Schemas

__all__ = ["Schemas", "registry_url"]
