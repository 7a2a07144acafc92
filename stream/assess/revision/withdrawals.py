"""Undoing what reports caused, once they are withdrawn. The checks then redo whatever is still needed."""

from collections.abc import Collection

from msgspec.structs import replace

from stream.assess.address import IGNORED, TRUSTED, Key
from stream.assess.revision.consistency import pass_conflict_checks
from stream.assess.revision.disputes import in_dispute, rivals_of
from stream.assess.revision.reviser import Reviser
from stream.assess.step import Step


def undo_withdrawn(reviser: Reviser, step: Step) -> None:
    if mistaken := _withdrawn_as_mistaken(step):
        _end_disputes(reviser, mistaken)
    if step.cause != "override" and step.claims and step.claims[0].likelihood is None:
        _start_afresh(reviser)


def _withdrawn_as_mistaken(step: Step) -> set[Key]:
    """The channels whose reports this step says should never have counted. One that expired was not a mistake."""
    if step.cause == "override":
        return {claim.key for claim in step.claims if claim.key[0] is not None and claim.pin == IGNORED}
    return {each.key for each in (step.claims if step.cause == "retraction" else step.withdrawn)}


def _end_disputes(reviser: Reviser, mistaken: Collection[Key]) -> None:
    """These channels, and those that were discounted because of them, are trusted again unless still in dispute."""
    context, levels = reviser.context, reviser.context.state.levels
    parties = {
        key: stance
        for key, stance in levels.stances.items()
        if key[0] is not None and stance.grounds
        if key in mistaken or any(rival in mistaken for rival in stance.grounds[-1].rivals)
    }
    if not parties:
        return
    disputed = in_dispute(context, parties)
    rivals = rivals_of(context, disputed.intersection(parties), disputed)
    returning = []
    for key, stance in parties.items():
        if key in disputed:
            levels.note(key, replace(stance, grounds=(replace(stance.grounds[-1], rivals=rivals[key]),)))
        elif stance.pin is None and not stance.fault:
            returning.append(key)
        else:  # it will be checked when it counts again
            levels.note(key, replace(stance, grounds=(), calm=0))
    if returning:
        reviser.move_back(dict.fromkeys(returning, TRUSTED))
        pass_conflict_checks(reviser, dict.fromkeys(context.compiled.logic.group(name) for _, name in returning))


def _start_afresh(reviser: Reviser) -> None:
    """With no report left, the defaults are revised as for a new PIR, and not in some other way that also passes."""
    context, stances = reviser.context, reviser.context.state.levels.stances
    revised = {key: 0 for key, stance in stances.items() if key[0] is None and stance.pin is None}
    if not revised or context.timeline or any(context.state.channels.standing()):
        return
    with context.beliefs.supposing(revised):
        if not context.beliefs.possible():  # because of a pin
            return
    reviser.move_back(revised)
    pass_conflict_checks(reviser, context.compiled.groups)
