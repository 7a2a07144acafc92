"""Set values in the text of a YAML or JSON file, and leave every other character as it was."""

from collections.abc import Mapping
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, ScalarNode

from stream.learn.writing import as_json, block
from stream.model.errors import ModelError, Place

Keys = tuple[str | int, ...]
"""The way to a value: keys of maps, and places in lists."""


def spliced(text: str, file: str, values: Mapping[Keys, object]) -> str:
    """Each key is a path of keys, all but the last of which exist. The text must be a valid document."""
    root = YAML(typ="base", pure=True).compose(text)
    edits = []
    for (*steps, key), value in values.items():
        mapping = root
        for step in steps:
            found = (mapping, mapping.value[step]) if isinstance(step, int) else _entry(mapping, step)
            mapping = _own(found, mapping, file)[1]
        entry = _entry(mapping, str(key))
        edits.append(_edit(text, mapping, entry and _own(entry, mapping, file), str(key), value))
    pieces, done, newline = [], 0, "\r\n" if "\r\n" in text else "\n"
    for start, end, new in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [text[done:start], new.replace("\n", newline)]
        done = end
    return "".join([*pieces, text[done:]])


def _entry(mapping: Any, key: str) -> Any:
    return next((entry for entry in mapping.value if entry[0].value == key), None)


def _own(entry: Any, mapping: Any, file: str) -> Any:
    if entry is None or entry[1].anchor:
        cause = "learn cannot edit what is shared through an anchor (&), an alias (*) or <<. Write it out in full."
        raise ModelError(cause, Place(file, (entry[0] if entry else mapping).start_mark.line + 1))
    return entry


def _edit(text: str, mapping: Any, entry: Any, key: str, value: object) -> tuple[int, int, str]:
    """The span to replace, and what with."""
    first = mapping.value[0][0].start_mark
    if mapping.flow_style:
        new, separator = f"{as_json(key)}: {as_json(value)}", ", "
    else:
        separator = "\n" + " " * first.column
        new = separator.join(block({key: value}))
    if entry:
        return entry[0].start_mark.index, _end(entry), new
    end = _end(mapping.value[-1])
    if mapping.start_mark.column == 0 or end <= mapping.value[-1][0].end_mark.index:  # the top, or after an alias
        return first.index, first.index, new + separator
    if not mapping.flow_style:
        end += len(text[end:].partition("\n")[0].partition("\r")[0])
    return end, end, separator + new


def _end(entry: Any) -> int:
    """Where its value ends. A block's own mark lies beyond the comments that follow it."""
    node = entry[1]
    while not isinstance(node, ScalarNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1]
    return int(node.end_mark.index)
