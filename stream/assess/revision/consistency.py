"""Restoring consistency: the conflict check, and then the check that the reports are possible at all."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from stream.assess.address import DISCOUNTED, TRUSTED, Key
from stream.assess.revision.checks import Conflict, Impossible
from stream.assess.revision.nogoods import contradicting
from stream.assess.revision.reviser import Reviser
from stream.assess.revision.search import Search, lower_levels, movable
from stream.assess.revision.wording import contradiction
from stream.assess.step import Step
from stream.messages.rejection import Rejection


class Contradiction(Rejection):
    """No revision makes the reports on these channels possible together."""

    def __init__(self, keys: Sequence[Key], message: str) -> None:
        super().__init__("impossible", message)
        self.keys = keys

    def without_the_blamed(self, step: Step) -> Step | None:
        """The step with only the claims that had no part in it. None if that is none or all, or it is a correction."""
        kept = [claim for claim in step.claims if claim.key not in self.keys]
        return replace(step, claims=kept) if 0 < len(kept) < len(step.claims) and not step.withdrawn else None


def resolve_conflicts(reviser: Reviser, step: Step) -> None:
    context = reviser.context
    groups = [context.compiled.logic.group(claim.key[1]) for claim in step.claims]
    if step.cause == "model" or not context.state.output.is_open:  # the model may conflict with itself
        groups += context.compiled.groups
    pass_conflict_checks(reviser, dict.fromkeys(groups))


def resolve_impossibility(reviser: Reviser, step: Step) -> None:
    make_possible(reviser, step.claims[0].key[1] if step.claims else next(iter(reviser.context.model.variables)))


def pass_conflict_checks(reviser: Reviser, groups: Iterable[str]) -> None:
    """As far as they can be passed."""
    for group in groups:
        check = Conflict(reviser.context, group)
        while reviser.fails(check) and (candidates := movable(check, check.candidates())):
            implicated = reviser.context.beliefs.implicated(group)
            channels = [key for key in implicated if key[0] is not None]
            search = Search(check, candidates)
            if reviser.revise(search, channels) or not (suspects := [key for key in candidates if key in implicated]):
                break
            reviser.make(search, {key: lower_levels(check, key)[0] for key in suspects}, channels)


def make_possible(reviser: Reviser, variable: str) -> None:
    """Declared defaults give way first, then trusted channels. Raises Contradiction if that is not enough."""
    context = reviser.context
    check = Impossible(context, variable)
    while reviser.fails(check):
        channels = contradicting(context)
        search = Search(check, movable(check, check.candidates()))
        if reviser.revise(search, channels):
            continue
        trusted = [key for key in channels if context.level(key) == TRUSTED and not context.state.levels.is_pinned(key)]
        if not trusted:
            raise Contradiction(channels, contradiction(context.beliefs.reports_on(channels)))
        reviser.make(search, dict.fromkeys(trusted, DISCOUNTED), channels)
