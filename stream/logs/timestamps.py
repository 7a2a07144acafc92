"""A column of times that the file stores as numbers, which need no parsing."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta, tzinfo
from functools import cached_property
from typing import Any

from stream.messages.times import SECOND

# A day inside the range of times at either end, so that no zone's offset can push one out of it.
_FIRST, _END = 86400 * SECOND, 2**63 - 86400 * SECOND
_MICROSECOND = timedelta(microseconds=1)


class Timestamps(Sequence[str]):
    """It also serves as a column of text, made on first use: for finding the time column, or quoting a bad row."""

    def __init__(self, counts: Sequence[int | None], unit: int, zoned: bool, spell: Callable[[], list[str]]) -> None:
        """`counts` are since 1970, in units of `unit` nanoseconds: in UTC if `zoned`, and otherwise in local time."""
        self._counts, self._unit, self._zoned, self._spell = counts, unit, zoned, spell

    def times(self, zone: tzinfo) -> Iterator[int | str]:
        """Each in nanoseconds. One that is null or may be out of range is given as text, for the parser to judge.

        This is lazy because `zone` must see all the times in order, including those that the caller parses.
        """
        epoch = datetime(1970, 1, 1, tzinfo=zone)
        for place, count in enumerate(self._counts):
            if count is None or not _FIRST <= (time := count * self._unit) < _END:
                yield self[place]
            elif self._zoned:
                yield time
            else:
                offset = zone.utcoffset(epoch + time // 1000 * _MICROSECOND)
                yield time - offset // _MICROSECOND * 1000 if offset else time

    @cached_property
    def _texts(self) -> list[str]:
        return self._spell()

    def __getitem__(self, place: int | slice) -> Any:
        return self._texts[place]

    def __iter__(self) -> Iterator[str]:
        return iter(self._texts)

    def __len__(self) -> int:
        return len(self._counts)
