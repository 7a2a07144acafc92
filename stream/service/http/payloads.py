"""A request's body, cut into reports. What each one says is for the assessor to judge."""

import re
from codecs import BOM_UTF8
from itertools import chain, islice

from aiohttp import web
from pydantic_core import from_json, to_json

from stream.logs.files import BLOCK
from stream.logs.json_split import split_lines, split_values

MAX_BODY_BYTES = 16 << 20
MAX_REPORTS = 100_000

_INDENTED = re.compile(rb"\n\{\r?\n[ \t]")


def split(body: bytes, lines: bool = False) -> list[bytes]:
    """The reports in one JSON object, an array of them, or JSON Lines. `lines` says that it is not an array."""
    body = body.removeprefix(BOM_UTF8).strip()
    if not body:
        raise web.HTTPBadRequest(text="The body is empty; send a report as JSON, or several as an array or JSON Lines.")
    try:
        whole = from_json(body)  # It takes NaN, so a report with one is rejected alone.
    except ValueError as error:
        if body.startswith(b"[") and not lines:
            raise web.HTTPBadRequest(text=f"The array is not valid JSON, so none of it was taken: {error}.") from None
        payloads = _several(body)
    else:
        payloads = (
            [to_json(item) for item in whole[: MAX_REPORTS + 1]] if isinstance(whole, list) and not lines else [body]
        )
    if len(payloads) > MAX_REPORTS:
        message = f"A request may hold {MAX_REPORTS:,} reports; send them in several."
        raise web.HTTPRequestEntityTooLarge(MAX_REPORTS, len(payloads), text=message)
    return payloads


def _several(body: bytes) -> list[bytes]:
    blocks = (body[start : start + BLOCK] for start in range(0, len(body), BLOCK))
    run_together = body.startswith(b"{") and b"\n" not in body  # `curl -d @file` takes the line breaks out
    runs = split_values(blocks, separator="") if run_together or _INDENTED.search(b"\n" + body) else split_lines(blocks)
    return [payload for _, payload in islice(chain.from_iterable(runs), MAX_REPORTS + 1)]
