"""In a model with steps, carrying what a step has changed in earlier slices through to the present one."""

from collections.abc import Mapping, Sequence

from stream.assess.address import Key
from stream.assess.filtering import Timeline
from stream.assess.revision.consistency import make_possible, pass_conflict_checks
from stream.assess.revision.reviser import Reviser
from stream.assess.revision.surprises import explain_surprises
from stream.assess.state import Stance
from stream.assess.step import Step
from stream.messages.events import Reading


def return_to_present(
    reviser: Reviser, step: Step, readings: Sequence[Reading], before: Mapping[Key, Stance]
) -> Sequence[Reading]:
    """Gives the readings that have yet to be checked for surprise. Late ones are checked here, in their own slice.

    `before` has the stances as they were before the step.
    """
    context = reviser.context
    assert context.timeline
    if context.timeline.is_in_the_past:
        if context.model.defaults:
            explain_surprises(reviser, readings, review=False)
        readings = ()
    if context.timeline.is_in_the_past or context.state.levels.stances is not before:
        _carry_forward(reviser, context.timeline, step, before)
    return readings


def _carry_forward(reviser: Reviser, timeline: Timeline, step: Step, before: Mapping[Key, Stance]) -> None:
    context = reviser.context
    spans = context.state.journal.spans
    is_pin = step.cause == "override" and step.claims[0].address.variable.changes
    if not (timeline.note_levels(undoing=bool(step.withdrawn)) or timeline.is_in_the_past or is_pin):
        return
    timeline.changed(None if is_pin else timeline.present)
    timeline.show_present()
    if step.withdrawn and timeline.first_impossible() is not None:
        # The withdrawn report was not the only one, in any slice, to contradict the channels that have just returned.
        for key, stance in before.items():
            if key[0] is not None and stance.grounds and not context.state.levels.stance(key).grounds:
                reviser.move(key, stance)
        timeline.go_back_to(spans)
    pass_conflict_checks(reviser, dict.fromkeys(context.compiled.logic.group(each.key[1]) for each in step.claims))
    make_possible(reviser, next(iter([each.key[1] for each in step.claims] or context.model.variables)))
