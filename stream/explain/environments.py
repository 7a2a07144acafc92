"""Labels and minimal nogoods, in the model's own names."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from stream.assess import Channel
from stream.atms.errors import TooLargeError
from stream.atms.reasons import Claim, Ground, Pick, Reasons
from stream.explain.inquiry import ALLOWANCE, Inquiry
from stream.explain.types import Answer, Assumption, Label, Nogood
from stream.explain.wording import among, rule_text, says
from stream.messages.spelling import listed

MAX_ENVIRONMENTS = 20
"""Listed for each label."""
MAX_NOGOODS = 50
_MAX_SOURCES = 100
_MAX_ASSUMPTIONS = 5000
"""Once so many are listed, each further label lists only its smallest environment."""
_EFFORT = 20 * ALLOWANCE
"""In comparisons of environments, of which some twenty take a microsecond."""


class Environments:
    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry = inquiry
        self._pir = inquiry.pir
        self._reasons: dict[str, Reasons] = {}
        self._effort: float = _EFFORT
        self._named_so_far = 0
        self._unfinished: dict[str, None] = {}

    def nogoods(self) -> list[Nogood]:
        found = []
        reported = (channel.variable for channel in self._inquiry.standing if not channel.address.variable.gaussian)
        for group in dict.fromkeys([*map(self._pir.group, reported), *self._pir.ruled_groups]):
            if self._pir.beliefs.log_consistency(group) < 0:
                found += self._listed(group, None, ())
        found.sort(key=len)
        if len(found) > MAX_NOGOODS:
            self._inquiry.cut_short.append(f"Only the {MAX_NOGOODS} smallest of {len(found):,} nogoods are listed.")
        return [{"by": "logic", "assumptions": self._named(nogood)} for nogood in found[:MAX_NOGOODS]]

    def add_labels(self, answers: Sequence[Answer]) -> None:
        for answer in answers:
            name, support = answer["variable"], answer["support"]
            if support is None or name in self._inquiry.model.tokens:
                continue
            for index, (state, numbers) in enumerate(support.items()):
                if numbers["belief"] > 0:
                    answer["labels"].append(self._label(name, state, True, {*range(len(support))} - {index}))
                if numbers["plausibility"] < 1 and len(support) > 2:
                    answer["labels"].append(self._label(name, state, False, {index}))
        if self._unfinished:
            self._inquiry.cut_short.append(
                f"The labels and nogoods of {listed(self._unfinished, 6)} have too many environments to list. Some are "
                "missing, and a listed one may hold a nogood that was not found. The numbers are exact all the same."
            )

    def _label(self, name: str, state: str, holds: bool, ruled_out: Collection[int]) -> Label:
        label = self._listed(self._pir.group(name), name, ruled_out)
        most = MAX_ENVIRONMENTS if self._named_so_far < _MAX_ASSUMPTIONS else 1
        environments = [self._named(environment) for environment in label[:most]]
        self._named_so_far += sum(map(len, environments))
        return {"state": state, "holds": holds, "environments": environments, "count": len(label)}

    def _listed(self, group: str, variable: str | None, ruled_out: Collection[int]) -> list[list[Ground]]:
        """A label, or with no variable the group's nogoods. No one list may take all the effort that is left."""
        environments: list[list[Ground]] = []
        if self._effort > _EFFORT / 16:
            allowed, left = self._effort / 2, -1.0
            with suppress(TooLargeError):
                reasons = self._reasons.pop(group, None) or self._pir.beliefs.reasons(group)
                reasons.atms.effort = allowed
                environments = reasons.nogoods() if variable is None else reasons.label(variable, ruled_out)
                left = reasons.atms.effort
            self._effort -= allowed - max(left, 0)
            if left >= 0:
                self._reasons[group] = reasons
                return environments
        self._unfinished[variable or group] = None
        return environments

    def _named(self, environment: Sequence[Ground]) -> list[Assumption]:
        order = ("report", "default", "token", "rule")
        return sorted(map(self._assumption, environment), key=lambda each: order.index(each["kind"]))

    def _assumption(self, ground: Ground) -> Assumption:
        model, channel = self._pir.model, self._pir.channel
        if isinstance(ground, Claim):
            states = [model.names[ground.variable].states[state] for state in ground.states]
            return claim_of(
                ground.variable, states, [channel((source, ground.variable)) for source in ground.sources if source]
            )
        if isinstance(ground, Pick):
            token = model.tokens[ground.name].states[ground.token]
            if self._pir.beliefs.token_row(ground.name)[ground.token] == 1 and ground.name in model.defaults:
                return claim_of(ground.name, [token], [])
            text = f"token {among(ground.name, [token])}"
            return {"kind": "token", "name": ground.name, "states": [token], "sources": [], "reports": [], "text": text}
        return {
            "kind": "rule",
            "name": ground.name,
            "states": [],
            "sources": [],
            "reports": [],
            "text": rule_text(model, ground),
        }


def claim_of(name: str, states: list[str], channels: Sequence[Channel]) -> Assumption:
    """With no channels it is a default's."""
    sources, claim = [channel.source for channel in channels], among(name, states)
    return {
        "kind": "report" if channels else "default",
        "name": name,
        "states": states,
        "sources": sources[:_MAX_SOURCES],
        "reports": [channel.id for channel in channels[:_MAX_SOURCES]],
        "text": says(sources, name, claim) if channels else f"default {claim}",
    }
