"""Lets aiokafka read two kinds of batch that Kafka accepts, and on which it would raise at every attempt.

- Compaction can leave a transaction's marker as an empty batch (KAFKA-7467).
- A header's name need not be UTF-8. Here such a name has its other bytes replaced, as Java's client does.
"""

import struct
from collections.abc import Iterator
from typing import Any

from aiokafka import codec
from aiokafka.consumer import fetcher
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord
from aiokafka.record.memory_records import MemoryRecords
from aiokafka.record.util import calc_crc32c, decode_varint

REPLACED = "\x1a"
"""Stands for each such byte. It is ASCII's own substitute, and one byte long, so no length changes."""
_ONLY_ASCII = bytes(range(128)) + REPLACED.encode() * 128
_DECODERS = (bytes, codec.gzip_decode, codec.snappy_decode, codec.lz4_decode, codec.zstd_decode)

# A batch's header: base offset, length of the rest, leader's epoch, magic, CRC, attributes, last offset's delta.
_HEADER = struct.Struct(">qiibIhi")
_LENGTH_ENDS, _CRC_ENDS, _RECORDS_START = 12, 21, 61
_CODEC_BITS = 0x07


def install() -> None:
    fetcher.MemoryRecords, fetcher.PartitionRecords = _Batches, _Records


class _Batches:
    """MemoryRecords, with the bytes that it reads."""

    def __init__(self, data: bytes) -> None:
        self.data, batches = data, MemoryRecords(data)
        self.has_next, self.next_batch, self.size_in_bytes = batches.has_next, batches.next_batch, batches.size_in_bytes


class _Records(fetcher.PartitionRecords):  # type: ignore[misc]
    _records: _Batches

    def _unpack_records(self) -> Iterator[Any]:
        try:
            yield from super()._unpack_records()
        except UnicodeDecodeError:
            self._records = _Batches(b"".join(_mended(self._records.data, self.next_fetch_offset)))
            yield from super()._unpack_records()

    def _contains_abort_marker(self, batch: Any) -> bool:
        marker = next(batch, None)
        return marker is not None and bool(ControlRecord.parse(marker.key) == ABORT_MARKER)


def _mended(data: bytes, offset: int) -> Iterator[bytes]:
    """The whole batches from the one with this offset on, uncompressed."""
    start = 0
    while start + _RECORDS_START <= len(data):
        base, length, epoch, magic, _, attributes, last = _HEADER.unpack_from(data, start)
        batch, start = data[start : start + _LENGTH_ENDS + length], start + _LENGTH_ENDS + length
        if start <= len(data) and base + last >= offset:
            records = bytearray(_DECODERS[attributes & _CODEC_BITS](batch[_RECORDS_START:]))
            _mend_names(records)
            checked = (
                struct.pack(">hi", attributes & ~_CODEC_BITS, last) + batch[_HEADER.size : _RECORDS_START] + records
            )
            length = _CRC_ENDS - _LENGTH_ENDS + len(checked)
            yield struct.pack(">qiibI", base, length, epoch, magic, calc_crc32c(checked)) + checked


def _mend_names(records: bytearray) -> None:
    position = 0

    def number() -> int:
        nonlocal position
        value, position = decode_varint(records, position)
        return int(value)

    def field() -> slice:
        nonlocal position
        size = max(number(), 0)
        position += size
        return slice(position - size, position)

    while position < len(records):
        for _ in ("length", "attributes", "timestamp", "offset"):
            number()
        for _ in ("key", "value"):
            field()
        for _ in range(number()):
            name, _ = field(), field()
            try:
                records[name].decode()
            except UnicodeDecodeError:
                records[name] = records[name].translate(_ONLY_ASCII)
