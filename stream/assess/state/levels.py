"""The level at which each default and channel is held, and why."""

from collections.abc import Mapping

from msgspec import Struct

from stream.assess.address import IGNORED, Key
from stream.messages.events import Fault


class Ground(Struct, frozen=True, order=True, array_like=True, omit_defaults=True):
    """The check that moved a default or a channel down to `level`."""

    level: int
    trigger: str
    source: str | None
    subject: str
    """The variable, the group or the constraint's position that was checked."""
    rivals: tuple[Key, ...] = ()
    """For a channel, some of the channels that contradicted it."""

    @property
    def check(self) -> tuple[str, str | None, str]:
        return self.trigger, self.source, self.subject


class Stance(Struct, frozen=True, array_like=True):
    """How a default or a channel is held. A pin comes before a fault, and a fault before the grounds."""

    grounds: tuple[Ground, ...] = ()
    pin: int | None = None
    calm: int = 0
    """A discounted channel's reports in a row that were in no nogood."""
    fault: Fault | None = None


_AS_IT_STARTED = Stance()


class StoredLevels(Struct):
    stances: list[tuple[Key, Stance]]
    slack: Mapping[str, float]
    unexplained: tuple[Key, ...] = ()
    upset: int | None = None


class Levels(Struct, eq=False):
    stances: Mapping[Key, Stance] = {}
    """Defaults and channels that are pinned or off their starting level, including channels ignored as faulty."""
    slack: Mapping[str, float] = {}
    """For each constraint that no revision could meet, by its position, how far out of reach it still is."""
    unexplained: tuple[Key, ...] = ()
    """Under `guarded`, channels whose readings were surprising when they were last reviewed."""
    upset: int | None = None
    """Since when the process has been abnormal, with no sensor to blame."""
    review_due: bool = False
    """Whether the present step may have changed which defaults should give way. It is false between steps."""

    def level(self, key: Key, start: int) -> int:
        if (stance := self.stances.get(key)) is None:
            return start
        if stance.pin is not None:
            return stance.pin
        if stance.fault:
            return IGNORED
        return stance.grounds[-1].level if stance.grounds else start

    def stance(self, key: Key) -> Stance:
        return self.stances.get(key, _AS_IT_STARTED)

    def is_pinned(self, key: Key) -> bool:
        return self.stance(key).pin is not None

    def revised_defaults(self) -> tuple[tuple[str, Stance], ...]:
        return tuple((key[1], each) for key, each in self.stances.items() if key[0] is None and each.pin is None)

    def move(self, key: Key, stance: Stance) -> None:
        """Take a stance that may put it at another level. Any constraint may then be within reach."""
        self.note(key, stance)
        self.forget_slack()
        self.review_due = True

    def note(self, key: Key, stance: Stance) -> None:
        """Take a stance that leaves it at its level."""
        stances = {**self.stances, key: stance}
        if stance == _AS_IT_STARTED:
            del stances[key]
        self.stances = stances

    def start_afresh(self, pins: Mapping[Key, int], faults: Mapping[Key, Fault]) -> None:
        self.stances = {key: Stance(pin=pins.get(key), fault=faults.get(key)) for key in (*pins, *faults)}
        self.unexplained = ()
        self.forget_slack()

    def ask_for_review(self) -> None:
        self.review_due = True

    def end_review(self) -> None:
        self.review_due = False

    def note_unexplained(self, keys: tuple[Key, ...]) -> None:
        self.unexplained = keys

    def note_upset(self, since: int | None) -> None:
        self.upset = since

    def put_off(self, constraint: str, slack: float) -> None:
        self.slack = {**self.slack, constraint: slack}

    def spend_slack(self, spent: float) -> None:
        self.slack = {constraint: slack - spent for constraint, slack in self.slack.items() if slack > spent}

    def forget_slack(self) -> None:
        self.slack = {}

    def stored(self) -> StoredLevels:
        return StoredLevels([*self.stances.items()], self.slack, self.unexplained, self.upset)
