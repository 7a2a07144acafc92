"""A sensor's or a historian's own word on whether a value can be believed."""

from collections.abc import Collection, Iterable

NO_READING = frozenset({"unavailable", "unknown"})
"""What a sensor sends, in lower case, to say that it has no reading now."""

_GOOD_WORDS = ("good", "ok", "valid", "true", "yes", "normal")
_OPC_UA_UNCERTAIN = 0x40000000


def _code(quality: str) -> int | None:
    try:
        return int(quality, 16) if "x" in quality.lower() else int(quality.strip().removesuffix(".0"))
    except ValueError:
        return None


def is_good(quality: str, zero: str | None, stated: Collection[str]) -> bool:
    """`zero` is what code 0 means in this table. `stated` are the user's own good qualities, in lower case."""
    word, code = quality.strip().lower(), _code(quality)
    if stated:
        return word in stated
    if code is None:
        return word in ("", "g") or word.startswith(_GOOD_WORDS)
    return zero != "bad" if code == 0 else _is_good_code(code)


def _is_good_code(code: int) -> bool:
    return code in (1, 100) or 192 <= code <= 255  # a flag, a percentage, or classic OPC


def has_zero(qualities: Iterable[str]) -> bool:
    return 0 in map(_code, set(qualities))


def meanings_of_zero(qualities: Iterable[str]) -> list[str]:
    """Code 0 is good in OPC UA, and bad wherever another code means good."""
    codes = [code for code in map(_code, set(qualities)) if code]
    return [
        "bad" if _is_good_code(code) else "good" for code in codes if _is_good_code(code) or code >= _OPC_UA_UNCERTAIN
    ]
