"""Protobuf, with no generated code: a schema is compiled by protoc when it is first met."""

import re
import subprocess
import sys
import tempfile
from base64 import b64decode
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import grpc_tools  # noqa: F401  (so that its absence is told as that of the others is)
import orjson
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory
from google.type import date_pb2

from stream.service.kafka.registry.client import Schema

_ROOT = "registered.proto"
_BASE64 = re.compile(r"[A-Za-z0-9+/]+=*")
_FILE_NAME = re.compile(r"[\w.@+-]+(?:/[\w.@+-]+)*")
# What a registry lets a schema import with no reference. protoc brings google/protobuf itself.
_BUILT_IN = [f"-I{Path(__file__).with_name('include')}", f"-Igoogle/type={Path(date_pb2.__file__).parent}"]
_COMPILE_SECONDS = 120


def decoder(schema: Schema) -> Callable[[bytes], bytes]:
    files = _compiled({**schema.references, _ROOT: schema.text})
    pool = descriptor_pool.DescriptorPool()
    for file in files:
        pool.Add(file)

    @lru_cache(maxsize=256)
    def message_at(*path: int) -> Any:
        names, messages = [files[-1].package], files[-1].message_type
        for place in path:
            names.append(messages[place].name)
            messages = messages[place].nested_type
        return message_factory.GetMessageClass(pool.FindMessageTypeByName(".".join(filter(None, names))))

    def decode(body: bytes) -> bytes:
        """It begins with the path of its type in the file: a count, then each place. A count of 0 is the first type."""
        rest = iter(body)
        path = [_varint(rest) for _ in range(_varint(rest))] or [0]
        message = message_at(*path).FromString(bytes(rest))
        # Protobuf does not write a field that is 0 or false, and those are readings too.
        fields = json_format.MessageToDict(
            message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True, descriptor_pool=pool
        )
        return orjson.dumps(fields)

    return decode


def _varint(rest: Iterator[int]) -> int:
    """One in zigzag form that is not negative."""
    number = 0
    for shift, byte in zip(range(0, 35, 7), rest, strict=False):
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            if number & 1:
                break
            return number >> 1
    raise ValueError("it does not begin with the place of its message type")


def _compiled(texts: dict[str, str]) -> Any:
    """The descriptors of the root and all that it imports, the root last. Each text is source, or is in base64."""
    ready = descriptor_pb2.FileDescriptorSet()
    with tempfile.TemporaryDirectory() as folder:
        command = [
            sys.executable,
            "-P",
            "-m",
            "grpc_tools.protoc",
            "--include_imports",
            "-oout",
            "--descriptor_set_in=in",
        ]
        for number, (name, text) in enumerate(texts.items()):
            if not _FILE_NAME.fullmatch(name):
                raise ValueError(f"{name!r} is not the name of a file")
            if _BASE64.fullmatch(text):
                ready.file.append(descriptor_pb2.FileDescriptorProto.FromString(b64decode(text)))
                ready.file[-1].name = name
            else:
                Path(folder, str(number)).write_text(text, "utf-8")
                command.append(f"-I{name}={number}")
        Path(folder, "in").write_bytes(ready.SerializeToString())
        done = subprocess.run([*command, *_BUILT_IN, _ROOT], cwd=folder, capture_output=True, timeout=_COMPILE_SECONDS)
        if done.returncode:
            raise ValueError(done.stderr.decode(errors="replace").strip())
        return descriptor_pb2.FileDescriptorSet.FromString(Path(folder, "out").read_bytes()).file
