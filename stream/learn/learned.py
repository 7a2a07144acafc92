"""What `learn` finds in a history, with a label or without, on its way to being a model file."""

from collections.abc import Iterable
from dataclasses import dataclass

from stream.learn.cleaning import Findings
from stream.messages.spelling import fold
from stream.model.variable import Table, Variable


@dataclass(frozen=True)
class Pace:
    step: int
    offset: int
    """It puts the rows in the middle of their steps, so that one which is a little early stays in its own."""


@dataclass(frozen=True)
class Noise:
    names: list[str]
    parents: list[Variable]
    correlations: Table
    """One axis for each parent, and then a matrix."""
    settings: dict[str, float]


@dataclass(frozen=True)
class Learned:
    variables: list[Variable]
    """The one that is asked about comes first."""
    sources: dict[str, dict[str, object]]
    pace: Pace | None
    noise: Noise | None
    limits: dict[str, float]
    findings: dict[str, Findings]
    skipped: dict[str, str]
    """Why each column that was left out was."""


class Namer:
    """Gives the variables that `learn` adds names that no column has."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = {*map(fold, taken)}

    def __call__(self, name: str) -> str:
        while fold(name) in self._taken:
            name += "2"
        self._taken.add(fold(name))
        return name


def numbered(count: int) -> tuple[str, ...]:
    return tuple(str(number + 1) for number in range(count))
