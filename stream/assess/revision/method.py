"""One step's changes of level. Each stage begins by saying whether it applies, so a calm step costs little."""

from collections.abc import Sequence

from msgspec.structs import replace

from stream.assess.context import Context
from stream.assess.report import Step
from stream.assess.revision.checks import Constraint, Distance
from stream.assess.revision.consistency import resolve_conflicts, resolve_impossibility
from stream.assess.revision.faults import judge_health
from stream.assess.revision.policy import Stability, in_doubt, overturned
from stream.assess.revision.reinstatement import calm_channels
from stream.assess.revision.reviser import Reviser
from stream.assess.revision.search import Moves, Search, movable
from stream.assess.revision.slack import shortfall
from stream.messages.events import Reading, Revision


def revise(context: Context, step: Step, readings: Sequence[Reading]) -> list[Revision]:
    """Raises Contradiction if no revision makes the reports possible."""
    reviser = Reviser(context)
    _apply_override(reviser, step)
    resolve_conflicts(reviser, step)
    resolve_impossibility(reviser, step)
    judge_health(reviser, step)  # once the reports are possible, and before a faulty sensor can revise anything
    _meet_constraints(reviser)
    _explain_surprises(reviser, step, readings)
    _reinstate(reviser, step)
    return reviser.revisions


def _apply_override(reviser: Reviser, step: Step) -> None:
    if step.cause != "override":
        return
    (claim,) = step.claims
    stance = reviser.context.state.levels.stance(claim.key)
    if claim.pin is not None or stance.pin is not None:
        change = reviser.move(claim.key, replace(stance, pin=claim.pin))
        reviser.tell("override", [change], "an analyst released it" if claim.pin is None else "an analyst pinned it")


def _meet_constraints(reviser: Reviser) -> None:
    context = reviser.context
    if not context.model.constraints:
        return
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


def _explain_surprises(reviser: Reviser, step: Step, readings: Sequence[Reading]) -> None:
    """The most surprising first. Once anything has been revised, a reading that was ordinary may no longer be."""
    context = reviser.context
    if not context.model.defaults or step.cause not in ("report", "model"):
        return
    for reading in sorted(readings, key=lambda reading: -(reading["distance"] or 0)):
        if reading["surprising"] or reviser.revisions:
            _explain_away(reviser, Distance(context, reading["source"], reading["variable"]))


def _explain_away(reviser: Reviser, check: Distance) -> None:
    context = reviser.context
    if check.passes():
        return
    guarded = context.model.policy == "guarded"
    certain = in_doubt(context, check.candidates()) if guarded else dict.fromkeys(check.candidates(), False)
    if not (candidates := movable(check, certain)):
        return
    stability = Stability(context, candidates)

    def allowed(moves: Moves) -> bool:
        doubted = (overturned(context, key, context.level(key), moves) for key in moves if certain[key])
        return stability.holds_at(moves) and all(doubted)

    reviser.revise(Search(check, candidates, allowed))


def _reinstate(reviser: Reviser, step: Step) -> None:
    if reviser.context.state.levels.stances:
        posted = [claim.key for claim in step.claims] if step.cause in ("report", "model") else []
        reviser.reinstate(calm_channels(reviser.context, [key for key in posted if key not in reviser.moved]))
