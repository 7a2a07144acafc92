"""Questions about PIRs. None of them changes anything."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Literal

from aiohttp import web
from pydantic import Field
from typing_extensions import TypedDict

from stream.assess import SourceRecord, Summary, is_fleet
from stream.messages.events import Event, documented
from stream.service.http.exchange import BACKEND, Asked, answer, query, view

Group = Literal["all", "firing", "revised", "surprising", "closed"]

_GROUPS: dict[Group, Callable[[Summary], object]] = {
    "all": lambda summary: True,
    "firing": lambda summary: summary["firing"],
    "revised": lambda summary: summary["revised"],
    "surprising": lambda summary: summary["surprising"],
    "closed": lambda summary: summary["closed"],
}


class ListQuery(Asked):
    search: str = ""
    """Only PIRs with this text, in any case, in their name or in that of a firing alert."""
    only: Group = "all"
    offset: Annotated[int, Field(ge=0)] = 0
    limit: Annotated[int, Field(ge=1, le=10_000)] = 100


@documented
class PirList(TypedDict):
    pirs: list[Summary]
    total: int
    """How many match, on all pages."""
    counts: dict[Group, int]
    """What `total` would be for each value of `only`."""


class HistoryQuery(Asked):
    limit: Annotated[int, Field(ge=1, le=5000)] = 500


@documented
class History(TypedDict):
    events: list[Event]
    """Oldest first."""


@documented
class SourceList(TypedDict):
    sources: list[SourceRecord]


async def list_sources(request: web.Request) -> web.Response:
    """List each source's record on each variable, over all the PIRs of its model."""
    return answer(SourceList(sources=await request.app[BACKEND].sources()))


async def list_pirs(request: web.Request) -> web.Response:
    """List the PIRs, those that need attention first.

    The order is by firing alerts, then revised defaults, then a surprising report, then conflict, then name. Closed
    PIRs come last.
    """
    asked = query(request, ListQuery)
    found = [each for each in await request.app[BACKEND].summaries() if not is_fleet(each["pir"])]
    if text := asked.search.strip().casefold():
        found = [summary for summary in found if text in "\n".join([summary["pir"], *summary["firing"]]).casefold()]
    groups = {group: list(filter(belongs, found)) for group, belongs in _GROUPS.items()}
    chosen = sorted(groups[asked.only], key=_attention)
    counts = {group: len(members) for group, members in groups.items()}
    return answer(PirList(pirs=chosen[asked.offset : asked.offset + asked.limit], total=len(chosen), counts=counts))


def _attention(summary: Summary) -> tuple[bool, int, int, bool, float, str]:
    # Conflict counts in tenths, or the list would reshuffle with every report.
    return (
        summary["closed"],
        -len(summary["firing"]),
        -summary["revised"],
        not summary["surprising"],
        -round(summary["conflict"], 1),
        _natural(summary["pir"]),
    )


@lru_cache(maxsize=1 << 16)
def _natural(name: str) -> str:
    """Sorts pump/9 before pump/10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(10), name)


async def read_pir(request: web.Request) -> web.Response:
    """Read a PIR: its latest belief update, with the reports that stand."""
    assessor, pir = await view(request)
    return answer(assessor.status(pir))


async def read_history(request: web.Request) -> web.Response:
    """Read a PIR's latest events, as far as they are still kept."""
    asked = query(request, HistoryQuery)
    _, pir = await view(request)
    return answer(History(events=await request.app[BACKEND].history(pir, asked.limit)))
