"""In a model of what is normal: is it a sensor, or has the process changed?

This is the papers' minimal revision, on sensors. When belief in the normal state fails, one or two sensors are ignored
if the rest are then ordinary. If none will do, the process is upset, and no sensor is blamed until that is over.
"""

from collections.abc import Collection, Sequence
from itertools import combinations

from stream.assess.address import IGNORED, Claim, Key
from stream.assess.context import Context
from stream.assess.filtering import Timeline
from stream.assess.health import blamable
from stream.assess.revision.faults import set_fault
from stream.assess.revision.reviser import Reviser
from stream.assess.state import Channel, Loss
from stream.assess.state.journal import Span
from stream.assess.step import Step
from stream.messages.times import SECOND

MOST_BLAMED = 2
"""For one upset."""
_SUSPECTS = 3
_FAR = 3
"""In standard deviations. A sensor that is nearer than this to what was expected is not suspected."""
_RESTORED = 0.999
_MORE = "more sensors have moved, so the process has changed"
_MOVED = ("drifting", "noisy")
"""The faults that a change of the process can look like."""


def place_blame(reviser: Reviser, step: Step) -> None:
    """With the beliefs at the present slice."""
    context = reviser.context
    if context.model.normal is None:
        return
    if context.compiled.is_normal_now(step.claims):
        _excuse(reviser, [each for each in context.state.channels if each.monitor], "this was declared normal")
    if context.state.levels.stances and len(recent := _recently_blamed(context)) > MOST_BLAMED:
        _excuse(reviser, recent, _MORE)
    if context.is_normal():
        context.state.levels.note_upset(None)
        return
    now, since = context.state.clock.now, context.state.levels.upset
    if step.cause == "report" and now - (since or now) < _window(context) // 2:
        recent = _recently_blamed(context)
        if blamed := _culprits(context, len(recent)):
            for each in blamed:
                _blame(reviser, each, len(blamed))
            _refilter(context)
        else:
            _excuse(reviser, recent, _MORE)
    context.state.levels.note_upset(None if context.is_normal() else since or now)


def _window(context: Context) -> int:
    assert context.model.timing
    return max(context.model.timing.rewind, 2) * context.model.timing.step


def _recently_blamed(context: Context) -> list[Channel]:
    """The first sensors to show an upset look like its cause."""
    state, start = context.state, (context.state.clock.now - _window(context)) / SECOND
    faulty = [state.channels.get(key) for key, stance in state.levels.stances.items() if stance.fault in _MOVED]
    return [each for each in faulty if each and each.monitor and each.monitor.onset >= start]


def _culprits(context: Context, recent: int) -> Sequence[Channel]:
    """The fewest sensors without which all is normal, if there are few enough."""
    suspects = _suspects(context)
    faulty = sum(stance.fault in _MOVED for stance in context.state.levels.stances.values())
    reported = sum(len(each.reported) for each in context.compiled.evaluators)
    for size in range(1, min(MOST_BLAMED - recent, blamable(reported) - faulty) + 1):
        beliefs = {some: _belief_without(context, [each.key for each in some]) for some in combinations(suspects, size)}
        if beliefs and beliefs[best := max(beliefs, key=beliefs.__getitem__)] >= _RESTORED:
            return best
    return ()


def _suspects(context: Context) -> list[Channel]:
    beliefs, state = context.beliefs, context.state
    counting = [
        each
        for each in beliefs.reports()
        if each.address.variable.gaussian and each.address.settings.checks.deviation
        if context.level(each.key) != IGNORED and not state.levels.is_pinned(each.key)
    ]
    readings = {each.variable: each.value for each in counting}
    views = [beliefs.expected(readings, by_level, if_normal=True) for by_level in (True, False)]
    far = {name: [view[name].distance or 0 for view in views] for name in views[0]}
    suspects = [
        each for each in counting if max(far.get(each.variable, [0])) > _FAR and state.channels[each.key].monitor
    ]
    return sorted(suspects, key=lambda each: -sum(far[each.variable]))[:_SUSPECTS]


def _belief_without(context: Context, keys: Collection[Key]) -> float:
    """In the normal state, had these been ignored as far back as can be put right."""
    state, beliefs, present = context.state.snapshot(), context.beliefs, context.beliefs.moment
    assert state.journal.checkpoint
    state.journal.set_spans(
        [*state.journal.spans, *(Span(key, IGNORED, state.journal.checkpoint.index) for key in keys)]
    )
    try:
        with beliefs.supposing(dict.fromkeys(keys, IGNORED)):
            Timeline(context.compiled, state, beliefs).show_present()
            return context.belief_in_normal()
    finally:
        beliefs.show(present)


def _blame(reviser: Reviser, report: Channel, blamed: int) -> None:
    state = reviser.context.state
    monitor, limit = state.channels[report.key].monitor, report.address.settings.checks.deviation
    assert monitor and limit
    monitor = monitor.blamed(limit, (state.clock.now - _window(reviser.context)) / SECOND)
    state.channels.note_health(report.key, monitor, Loss(state.output.steps, monitor.sound) if monitor.sound else None)
    why = f"without {'it' if blamed == 1 else 'it and one other'}, all the other sensors are as they normally are"
    set_fault(reviser, Claim(report.key, report.address, report.content), monitor.symptom, why)


def _excuse(reviser: Reviser, channels: Sequence[Channel], why: str) -> None:
    state = reviser.context.state
    for each in channels:
        assert each.monitor
        if (fault := state.levels.stance(each.key).fault) in (None, *_MOVED):
            state.channels.note_health(each.key, each.monitor.afresh(), None if each.stands else each.loss)
            if fault:
                set_fault(reviser, Claim(each.key, each.address, each.content), None, why)
    _refilter(reviser.context)


def _refilter(context: Context) -> None:
    assert context.timeline
    context.timeline.note_levels()
    context.timeline.show_present()
