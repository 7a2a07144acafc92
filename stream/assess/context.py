"""What the parts of a step work on."""

from stream.assess.address import Key
from stream.assess.beliefs import Beliefs
from stream.assess.compiled import Compiled
from stream.assess.filtering import Timeline
from stream.assess.state import State


class Context:
    """A PIR's state, with its model and the beliefs that follow from both."""

    __slots__ = ("beliefs", "compiled", "model", "name", "state", "timeline")

    def __init__(self, name: str, compiled: Compiled, state: State) -> None:
        self.name = name
        self.compiled = compiled
        self.model = compiled.model
        self.state = state
        self.beliefs = Beliefs(compiled, state)
        self.timeline = Timeline(compiled, state, self.beliefs) if compiled.dynamics else None

    @property
    def nbytes(self) -> int:
        return self.beliefs.nbytes + (self.timeline.filter.nbytes if self.timeline else 0)

    def belief_in_normal(self) -> float:
        normal = self.model.normal
        return self.beliefs.belief(normal.variable, normal.state) if normal else 1.0

    def is_normal(self) -> bool:
        """Always, unless the model says what is normal."""
        return self.belief_in_normal() >= 0.5

    def level(self, key: Key) -> int:
        """In the state, whatever is being supposed."""
        return self.state.levels.level(key, self.compiled.starting_level(key))

    def level_name(self, key: Key) -> str:
        return self.compiled.level_names(key)[self.level(key)]
