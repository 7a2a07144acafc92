"""From a report's fields to its claims."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from stream.assess.address import RETRACTED, Claim, Key
from stream.assess.compiled import Compiled
from stream.assess.content import Content, content_of, invalid
from stream.messages.events import Cause
from stream.messages.quality import is_good
from stream.messages.rejection import Rejection
from stream.messages.reports import KINDS, ReportFields
from stream.messages.spelling import listed

Skip = Callable[[str, str], None]
"""Told the model and the name of each reading that the model lacks."""

_ANY_KIND = frozenset(KINDS)


def read_claims(
    fields: ReportFields, compiled: Compiled, skip: Skip
) -> tuple[Cause, Sequence[Claim], Sequence[Rejection]]:
    """What kind of report it is, its claims, and why any of its readings gave none. Raises Rejection."""
    if "original" in fields:
        rest = fields.copy()
        original = rest.pop("original")
        cause, claims, rejections = read_claims(rest, compiled, skip)
        return cause, [compiled.copy_of(claim, original) for claim in claims], rejections
    kind = _kind(_without_false_flags(fields) if "retract" in fields or "close" in fields else tuple(fields))
    if kind == "close":
        return "close", (), ()
    if kind == "retracts":
        return "retraction", (), ()
    if kind == "readings":
        return "report", *_read_bundle(fields, compiled, skip)
    address = compiled.address(fields.get("source"), fields["variable"])
    if kind == "level":
        key = address.key if "source" in fields else (None, address.variable.name)
        return "override", [compiled.override(key, fields["level"])], ()
    if kind == "retract":
        return "retraction", [Claim(address.key, address, RETRACTED)], ()
    if "quality" in fields and (flagged := _flagged(fields)):
        return "report", [compiled.claim(address, flagged)], ()
    if kind == "likelihood":
        return "report", [compiled.claim(address, {kind: fields["likelihood"]})], ()
    return "report", [compiled.claim_saying(address, kind, fields.get(kind), fields.get("confidence"))], ()


def _without_false_flags(fields: ReportFields) -> tuple[str, ...]:
    return tuple(name for name, value in fields.items() if value or name not in ("retract", "close"))


@lru_cache(maxsize=1024)
def _kind(fields: tuple[str, ...]) -> str:
    """From the names of a report's fields."""
    given = _ANY_KIND.intersection(fields)
    if len(given) != 1:
        found = listed([kind for kind in KINDS if kind in given])
        raise Rejection("malformed", f"A report holds exactly one of {listed(KINDS)}; this has {found}.")
    (kind,) = given
    if "corrects" in fields and kind in ("retract", "retracts", "level", "close"):
        raise Rejection("malformed", f"corrects goes on a report that says what was observed, not with {kind}.")
    if kind != "retracts" and ("variable" in fields) == (kind in ("readings", "close")):
        raise Rejection(
            "malformed", f"A report with {kind} {'takes no' if 'variable' in fields else 'needs a'} variable."
        )
    if "confidence" in fields and kind not in ("state", "value"):
        raise Rejection("malformed", f"confidence goes with state or value, not with {kind}.")
    return kind


def _flagged(fields: ReportFields) -> Content | None:
    """What stands for each of the report's readings, if its quality is not good."""
    quality = fields.get("quality")
    return None if quality is None or is_good(str(quality), None, ()) else invalid(f"quality {quality}")


def _read_bundle(fields: ReportFields, compiled: Compiled, skip: Skip) -> tuple[list[Claim], list[Rejection]]:
    claims: dict[Key, Claim] = {}
    rejections = []
    source, flagged = fields.get("source"), _flagged(fields)
    for name, reading in fields["readings"].items():
        if compiled.spelling.index(name) is None:
            skip(compiled.model.name, name)
        elif reading is not None or flagged:
            address = compiled.address(source, name)
            if address.key in claims:
                raise Rejection("malformed", f"The readings name {address.variable.name} twice.")
            try:
                claims[address.key] = compiled.claim(address, flagged or content_of(address.variable, reading))
            except Rejection as rejection:
                rejections.append(rejection)
    return [*claims.values()], rejections
