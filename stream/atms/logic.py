"""What the PIRs of a model share: its groups, blocks and compiled labels."""

from collections.abc import Collection, Sequence
from math import prod

from stream.atms.errors import TooLargeError
from stream.atms.group import Block, Group, names_in
from stream.atms.options import Options
from stream.atms.ordering import linked
from stream.atms.tally import Tally
from stream.atms.theory import Theories, covers
from stream.messages.spelling import listed
from stream.model.errors import ModelError
from stream.model.model import Model

MAX_FACTOR_ENTRIES = 2**18


class Logic:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.blocks: list[tuple[str, ...]] = []
        """The scope of each factor that rules put on the network."""
        self.block_homes: list[tuple[str, int]] = []
        """Each block's group, and its place among that group's blocks."""
        self.groups: dict[str, Group] = {}
        """Those that have rules, by their first name."""
        self._keys: dict[str, str] = {}
        self._blocks_of: dict[str, list[int]] = {}
        self._compiled: dict[str, tuple[Theories, Options]] = {}
        for part in linked([names_in(rule) for rule in model.rules]):
            rules = [model.rules[index] for index in part]
            self._add(Group(model, rules, list(dict.fromkeys(name for rule in rules for name in names_in(rule)))))

    @property
    def ruled(self) -> Collection[str]:
        """The names in any rule."""
        return self._keys.keys()

    def group(self, name: str) -> str:
        return self._keys.get(name, name)

    def members(self, group: str) -> Sequence[str]:
        return self.groups[group].names if group in self.groups else (group,)

    def blocks_of(self, name: str) -> Sequence[int]:
        """The blocks whose factor may change when this name's reports or level do."""
        return self._blocks_of.get(name, ())

    def is_compiled(self, name: str) -> bool:
        """Whether no report on this name can call for new diagrams."""
        if name not in self._keys:
            return True
        group = self._keys[name]
        return covers(self._compiled[group][0].first.doubted, self.groups[group].all_states([name]))

    def tally(self, group: str) -> Tally:
        return Tally(self.groups[group], *self._compiled[group])

    def _add(self, group: Group) -> None:
        key = group.names[0]
        self.groups[key] = group
        self._keys.update(dict.fromkeys(group.names, key))
        for place, block in enumerate(group.blocks):
            _check_size(group, block)
            for name in block.inner:
                self._blocks_of[name] = [len(self.blocks)]
            self.blocks.append(block.scope)
            self.block_homes.append((key, place))
        # Whatever a default could rule out is compiled now, so that no revision can be refused.
        assumed = [name for name in group.variables if name in self.model.defaults and name not in self.model.network]
        try:
            self._compiled[key] = Theories(group, group.all_states(assumed)), Options(group)
        except TooLargeError as error:
            remedy = "Link fewer variables by rules, or put some of them in the network."
            raise ModelError(f"Exact labels for {group} would need {error}. {remedy}", group.rules[0].place) from None


def _check_size(group: Group, block: Block) -> None:
    if (entries := prod(group.size[name] for name in block.scope)) > MAX_FACTOR_ENTRIES:
        raise ModelError(
            f"The network variables {listed(block.scope)} are tied by {listed([rule.name for rule in block.rules])} "
            f"into one table of {entries:,} entries; the limit is {MAX_FACTOR_ENTRIES:,}.",
            block.rules[0].place,
        )
