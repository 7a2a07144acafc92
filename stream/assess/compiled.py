"""What all the PIRs of a model share. Every cache of the model's is here, and goes when the model does."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property, lru_cache, partial
from itertools import chain, count
from typing import Any
from zlib import crc32

import orjson

from stream.assess.address import CHANNEL_LEVELS, DISCOUNTED, TRUSTED, Address, Claim, Key
from stream.assess.content import Content, content_of, likelihood_of, state_content
from stream.assess.dynamics import Dynamics
from stream.assess.health import Witnesses
from stream.assess.numeric import Evaluator, with_nodes
from stream.atms import Logic
from stream.messages.rejection import Rejection
from stream.messages.spelling import Spelling, bare, hint, listed
from stream.model import Model
from stream.network import Network
from stream.network.slices import FIRST


class Compiled:
    def __init__(self, model: Model, run: int) -> None:
        self.model = model
        self.run = run
        self.prefix = f"{model.digest}:{run}:"
        """Of every event's id."""
        self.logic = Logic(model)
        self.evaluators = [Evaluator(model, cluster) for cluster in model.clusters]
        self.evaluator_of = {name: each for each in self.evaluators for name in each.places}
        """By the name of a number."""
        whole = with_nodes(model)
        self.dynamics = dynamics = Dynamics(whole, model.timing, self.logic) if model.timing else None
        if dynamics:
            self.network = Network(dynamics.slices.present, [*self.logic.blocks, *dynamics.slices.scopes])
            self.network.expect(FIRST)
        else:
            self.network = Network(whole, self.logic.blocks)
        self.in_logic = frozenset(model.names.keys() - model.network.keys() | {*self.logic.ruled})
        """The names whose reports the ATMS always sees."""
        self.groups = tuple(dict.fromkeys(self.logic.group(name) for name in model.names if name in self.in_logic))
        self.sensors = _sensors(model) - self.in_logic
        """Network variables that only their parents and their reports bear on."""
        places = count()
        self.layout = [
            (name, [(state, next(places)) for state in model.variables[name].states]) for name in self.network.watched
        ]
        """Where each state of each watched network variable is, among the watched numbers."""
        self.supported = [model.names[name] for name in model.watch if name in self.in_logic]
        self.estimated = [name for name in model.watch if name in model.numbers]
        self.lead = next((model.names[name] for name in model.watch if name in model.names), None)
        """The variable whose answer stands for a PIR's in a list."""
        self.lead_size = len(self.lead.states) if self.lead and self.lead.name in model.network else 0
        """How many of the watched numbers are its own."""
        self.watch = crc32(ascii(model.watch).encode())
        """Tells one `watch` from another, since an option can change it without changing the model's hash."""
        self.spelling = Spelling({**model.variables, **model.tokens})
        self._sources = Spelling({*model.sources, *model.variables, *chain(*model.confusion.values())})
        bares = Counter(map(bare, model.sources))
        self._bare_sources = {bare(name): name for name in model.sources if bares[bare(name)] == 1}
        self.takes_arrivals = any(source.time == "arrival" for source in model.sources.values())
        self.has_ttls = any(source.ttl is not None for source in model.sources.values())
        checks = model.defaults, model.constraints, model.timing, model.alerts
        self.is_bare = not any([*checks, *(source.health for source in model.sources.values())])
        """Whether only an override or a conflict among reports can move a level."""
        self.address = lru_cache(maxsize=1 << 16)(self._address)
        self._named_claim = lru_cache(maxsize=1 << 12)(self._claim_saying)
        self._likelihood = lru_cache(maxsize=1 << 14)(
            lambda variable, text: likelihood_of(variable, orjson.loads(text))
        )
        for constraint in model.constraints:  # ranking its candidates supposes reports on it
            self.network.expect(constraint.variable)

    @cached_property
    def witnesses(self) -> Witnesses:
        return Witnesses(self.model)

    def declares_normal(self, name: str, likelihood: Sequence[float] | None) -> bool:
        """Whether a report is a sure one of the normal state, which says that this is normal now."""
        if (normal := self.model.normal) is None or name != normal.variable or likelihood is None:
            return False
        return [*likelihood] == [state == normal.state for state in self.model.variables[name].states]

    def is_normal_now(self, claims: Sequence[Claim]) -> bool:
        return bool(self.model.normal) and any(self.declares_normal(each.key[1], each.likelihood) for each in claims)

    def node_of(self, name: str) -> str:
        """Where reports on a variable enter the network."""
        return self.evaluator_of[name].node if name in self.evaluator_of else name

    def level_names(self, key: Key) -> tuple[str, ...]:
        return tuple(level.name for level in self.model.defaults[key[1]]) if key[0] is None else CHANNEL_LEVELS

    def starting_level(self, key: Key) -> int:
        return 0 if key[0] is None else self.address(*key).start

    def claim(self, address: Address, content: Content) -> Claim:
        """Raises Rejection if the content does not fit the variable."""
        variable = address.variable
        if variable.name in self.model.tokens:
            raise Rejection("unknown-variable", f"{variable.name} is a token set; a report names a variable.")
        if summary := variable.summary:
            raise Rejection("unknown-variable", f"{variable.name} is worked out from {summary.subject}; report that.")
        if "invalid" in content:
            return Claim(address.key, address, orjson.dumps(content).decode(), invalid=content["invalid"])
        likelihood = likelihood_of(variable, content)
        try:
            text = orjson.dumps(content).decode()
            return Claim(address.key, address, text, likelihood, content.get("value"), original=content.get("original"))
        except TypeError as error:
            raise Rejection("malformed", f"{error}; write the state as text.") from None

    def copy_of(self, claim: Claim, original: str) -> Claim:
        if claim.likelihood is None:
            return claim
        return self.claim(claim.address, orjson.loads(claim.content) | {"original": original})

    def claim_again(self, address: Address, content: str) -> Claim:
        """Of a report that another model accepted. Raises Rejection if this one cannot use it."""
        said = orjson.loads(content)
        if "value" in said and not address.variable.is_measurement(said["value"]):
            raise Rejection("malformed", f"{said['value']} is no measurement of {address.variable.name}.")
        return self.claim(address, said)

    def claim_saying(self, address: Address, kind: str, said: Any, confidence: float | None) -> Claim:
        """From a report's `state` or `value`. A feed names few states, so those claims are shared."""
        return (self._named_claim if isinstance(said, str) else self._claim_saying)(address, kind, said, confidence)

    def override(self, key: Key, level: str) -> Claim:
        source, variable = key
        if source is None and variable not in self.model.defaults:
            declared = listed(self.model.defaults)
            raise Rejection(
                "malformed", f"{variable} has no default (these do: {declared}). To pin a channel, give its source."
            )
        levels = (*self.level_names(key), "auto")
        if (pin := Spelling(levels).index(level)) is None:
            raise Rejection("malformed", f"There is no level {level!r} here; the levels are {listed(levels)}.")
        content = orjson.dumps({"level": levels[pin]}).decode()
        return Claim(key, self.address(source, variable), content, pin=None if levels[pin] == "auto" else pin)

    def _claim_saying(self, address: Address, kind: str, said: Any, confidence: float | None) -> Claim:
        content = (content_of if kind == "value" else state_content)(address.variable, said)
        if confidence is not None:
            content["confidence"] = confidence
        return self.claim(address, content)

    def _listed_as(self, source: str) -> str:
        return self._sources.find(source) or self._bare_sources.get(bare(source), source)

    def _address(self, source: str | None, name: str) -> Address:
        model = self.model
        if (found := self.spelling.find(name)) is None:
            choices = f"its variables are {listed(model.variables)}.{hint(name, model.variables)}"
            raise Rejection("unknown-variable", f"{model.name} has no variable {name!r}; {choices}")
        variable = model.variables.get(found) or model.tokens[found]
        self.network.expect(self.node_of(found))
        if self.dynamics and variable.changes:
            self.dynamics.transition.network.expect(self.node_of(found))
        source = found if source is None else self._listed_as(source)
        settings = model.source(source, found)
        errors = model.errors(source, variable)
        is_trusted = settings.trusted and (errors is None or "trusted" in settings.model_fields_set)
        start = TRUSTED if is_trusted else DISCOUNTED
        read = partial(self._likelihood, variable)
        return Address((source, found), source, variable, settings, start, settings.ttl, read, errors)


def _sensors(model: Model) -> set[str]:
    parents = {parent for variable in model.network.values() for parent in variable.parents}
    parents.update(name for cluster in model.clusters for name in cluster.scope)
    return model.network.keys() - parents - model.defaults.keys() - {each.variable for each in model.constraints}
