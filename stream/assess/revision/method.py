"""One step's changes of level. A stage is only entered if it can apply, so a calm step costs little."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from stream.assess.address import Key
from stream.assess.context import Context
from stream.assess.revision.blame import place_blame
from stream.assess.revision.checks import Constraint
from stream.assess.revision.consistency import resolve_conflicts, resolve_impossibility
from stream.assess.revision.faults import follow_fleet, judge_health
from stream.assess.revision.past import return_to_present
from stream.assess.revision.policy import Stability
from stream.assess.revision.reinstatement import Reinstatement, calm_channels
from stream.assess.revision.reviser import Reviser
from stream.assess.revision.search import Search, movable
from stream.assess.revision.slack import shortfall
from stream.assess.revision.surprises import explain_surprises
from stream.assess.revision.withdrawals import undo_withdrawn
from stream.assess.state import Stance
from stream.assess.step import Step
from stream.messages.events import Reading, Revision


def revise(context: Context, step: Step, readings: Sequence[Reading]) -> list[Revision]:
    """Raises Contradiction if no revision makes the reports possible."""
    levels, beliefs = context.state.levels, context.beliefs
    is_calm = context.compiled.is_bare and not (levels.stances or levels.review_due) and step.cause != "override"
    if is_calm and not beliefs.conflict() and beliefs.watched() is not None:
        return []
    reviser, before = Reviser(context), levels.stances
    if step.cause == "override":
        _apply_override(reviser, step)
    if levels.stances:
        undo_withdrawn(reviser, step)
    if (conflict := beliefs.conflict()) > context.model.limits.conflict:
        resolve_conflicts(reviser, step)
        conflict = beliefs.conflict()
    if beliefs.watched() is None or conflict >= 1:  # the update needs both anyway
        resolve_impossibility(reviser, step)
    judge_health(reviser, step)  # once the reports are possible, and before a faulty sensor can revise anything
    new = readings if step.cause in ("report", "model") else ()
    if context.timeline and step.report:
        new = return_to_present(reviser, step, new, before)
    place_blame(reviser, step)
    start = levels.stances
    if context.model.constraints:
        _meet_constraints(reviser)
    if context.model.defaults:
        explain_surprises(reviser, new, review=False)
    if levels.stances:
        _reinstate(reviser, step)
    if not levels.review_due and not reviser.revisions:
        return []
    if context.model.defaults:
        _settle(reviser, new, start)
    levels.end_review()
    return reviser.net_revisions()


def _settle(reviser: Reviser, readings: Sequence[Reading], start: Mapping[Key, Stance]) -> None:
    """One move can call for another, so go round again until the levels are ones that the step has already had.

    Usually those are the last round's. If the checks chase each other in a circle, they are where the circle began. A
    step that repeats a report then ends where it started, and has nothing to tell.
    """
    levels = reviser.context.state.levels
    seen = [_positions(start), _positions(levels.stances)]
    while True:
        reviser.next_round()
        _meet_constraints(reviser)
        explain_surprises(reviser, readings, review=True)
        reviser.reinstate(())
        if (positions := _positions(levels.stances)) in seen:
            return
        seen.append(positions)


def _positions(stances: Mapping[Key, Stance]) -> dict[Key, int]:
    return {key: stance.grounds[-1].level for key, stance in stances.items() if stance.grounds}


def _apply_override(reviser: Reviser, step: Step) -> None:
    (claim,) = step.claims
    stance = reviser.context.state.levels.stance(claim.key)
    if claim.discredited is not None:
        follow_fleet(reviser, claim)
    elif claim.pin is not None or stance.pin is not None:
        change = reviser.move(claim.key, replace(stance, pin=claim.pin))
        reviser.tell("override", [change], "an analyst released it" if claim.pin is None else "an analyst pinned it")


def _meet_constraints(reviser: Reviser) -> None:
    context = reviser.context
    for position in range(len(context.model.constraints)):
        if str(position) not in context.state.levels.slack and reviser.fails(check := Constraint(context, position)):
            _meet(reviser, check)


def _meet(reviser: Reviser, check: Constraint) -> None:
    context, candidates = reviser.context, movable(check, check.candidates())
    search = Search(check, candidates, Stability(context, candidates).holds_at)
    if not reviser.revise(search) and check.variable in context.model.network:
        best = max([check.value(), *(each.value for each in search.weighed)])
        if slack := shortfall(best, check.limit):
            context.state.levels.put_off(check.subject, slack)


def _reinstate(reviser: Reviser, step: Step) -> None:
    posted = [claim.key for claim in step.claims] if step.cause in ("report", "model") else []
    reviser.reinstate(calm_channels(reviser.context, [key for key in posted if key not in reviser.moved]))


def failing_constraints(context: Context) -> list[int]:
    return [place for place in range(len(context.model.constraints)) if not Constraint(context, place).passes()]


def may_return(context: Context) -> bool:
    """Whether any revised default could be reinstated."""
    keys: list[Key] = [(None, name) for name, _ in context.state.levels.revised_defaults()]
    return bool(keys and Reinstatement(context, keys).find())
