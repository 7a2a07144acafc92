"""Names as people type them, and as messages list them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal, InvalidOperation
from difflib import get_close_matches
from fnmatch import fnmatchcase
from itertools import islice

_TRUTH_VALUES = (("yes", "no"), ("on", "off"), (Decimal(1), Decimal(0)))
_SEPARATORS = re.compile(r"(?<=\d)[\s_.-]++(?=(\d))|[\s_.-]++")


class Spelling:
    """Finds a name in another letter case, or a number written another way, when only one name can be meant."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names: Sequence[str] = tuple(names)
        self.exact = {name: index for index, name in enumerate(self.names)}
        keys = [_key(name) for name in self.names]
        counts = Counter(keys)
        self._loose = {key: index for index, key in enumerate(keys) if counts[key] == 1}
        for true, false in _TRUTH_VALUES:
            if self._loose.keys() == counts.keys() == {true, false}:
                self._loose |= {"true": self._loose[true], "false": self._loose[false]}

    def index(self, name: str | float) -> int | None:
        text = str(name)
        return self.exact[text] if text in self.exact else self._loose.get(_key(text))

    def find(self, name: str | float) -> str | None:
        return None if (index := self.index(name)) is None else self.names[index]


def _key(name: str) -> str | Decimal:
    try:
        if (number := Decimal(name)).is_finite() and "_" not in name:
            return number
    except InvalidOperation:
        pass
    return fold(name)


def fold(name: str) -> str:
    """What two spellings of one name have in common."""
    return unicodedata.normalize("NFC", name.strip().casefold())


def bare(source: str) -> str:
    """A source's name without its separators, so that `Patrol_Boat` is `patrol-boat`. `1-11` is still not `11-1`."""
    return _SEPARATORS.sub(lambda found: "-" if found[1] else "", fold(source))


def matches(source: str, pattern: str) -> bool:
    """Whether a pattern with * and ? takes in a source, whatever its letter case and its separators."""
    if fnmatchcase(source.casefold(), pattern.casefold()):
        return True
    return "[" not in pattern and fnmatchcase(*(_SEPARATORS.sub("-", fold(name)) for name in (source, pattern)))


def listed(names: Collection[str], most: int = 20) -> str:
    shown = ", ".join(islice(names, most)) or "none"
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def hint(name: str, names: Iterable[str], cutoff: float = 0.6) -> str:
    """A sentence that offers the nearest name, if any is near."""
    return "".join(f" Did you mean {near!r}?" for near in get_close_matches(name[:100], list(names), 1, cutoff))
