"""What all the PIRs of a model with steps share."""

from math import inf

import numpy as np

from stream.assess.numeric import shift_of
from stream.atms import Logic, Worlds
from stream.messages.spelling import listed
from stream.model import Model, ModelError, Variable
from stream.model.timing import Timing
from stream.network.slices import Slices
from stream.network.transition import Transition

IMPLIED_FLOOR = 1e-100
"""Evidence that nobody sent, from `holds` or `otherwise`, counts this for 0. So it never makes a silence impossible."""


class Dynamics:
    def __init__(self, model: Model, timing: Timing, logic: Logic) -> None:
        self.timing = timing
        self.slices = Slices(model, logic.blocks)
        for block in self.slices.ruled:
            _refuse_shared_causes(model, logic, block)
        worlds = Worlds(logic)
        rules = [(logic.blocks[at], worlds.factor(at)) for at in self.slices.ruled]
        self.transition = Transition(self.slices, rules, in_logs={cluster.node for cluster in model.clusters})
        self.traces = {name: meaning for name, each in model.numbers.items() if (meaning := _trace_of(each, model))}
        """What each thing that is remembered of a number means. It outlives a change of model if this is the same."""
        self.traces |= {shift_of(name): shift_of(name) for name in model.numbers if model.normal}
        self.defaulting = [variable for variable in model.network.values() if variable.otherwise is not None]
        """The variables that have `otherwise`."""
        self.quiet = {
            each.name: (tuple(1.0 if state == each.otherwise else IMPLIED_FLOOR for state in range(len(each.states))),)
            for each in self.defaulting
        }
        """The evidence that it gives."""
        self.any_holds = any(source.holds for source in model.sources.values())
        if self.slices.ruled:
            self._refuse_dead_ends(model)

    def _refuse_dead_ends(self, model: Model) -> None:
        transition = self.transition
        reached = np.maximum(transition.forward(None, {}), transition.forward(transition.flat, {})) > -inf
        if (reached & (np.array(transition.backward(transition.flat, {})) == -inf)).any():
            linked = listed([variable.name for variable in self.slices.linked])
            raise ModelError(f"From some states of {linked}, the rules allow no next step.", model.place)


def _trace_of(variable: Variable, model: Model) -> str | None:
    assert variable.gaussian
    if summary := variable.summary:
        kind = "baseline" if summary.is_baseline else "average" if summary.over > 1 else "latest"
        subject = model.numbers[summary.subject].gaussian
        return f"{kind} {'rise ' if subject and subject.is_counter else ''}of {summary.subject}"
    return f"total of {variable.name}" if variable.gaussian.is_counter else None


def _refuse_shared_causes(model: Model, logic: Logic, block: int) -> None:
    """A rule holds within each step. What it shares with the same rule in other steps must be in the interface."""
    group, place = logic.block_homes[block]
    rules, scope, inner = logic.groups[group].blocks[place]
    if inner:
        changing = listed([name for name in scope if model.network[name].changes])
        raise ModelError(
            f"{listed([rule.name for rule in rules])} would tie every step of {changing} to {listed(inner)}, outside "
            "the network, and that cannot be kept exact. Use a variable with a table there.",
            rules[0].place,
        )
