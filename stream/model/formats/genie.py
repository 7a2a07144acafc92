"""XDSL, the format of GeNIe and SMILE."""

from itertools import accumulate, pairwise

import numpy as np

from stream.messages.spelling import listed
from stream.model.errors import ModelError, Place
from stream.model.formats.draft import Draft, Index, refuse
from stream.model.formats.intervals import range_names, read_edges
from stream.model.formats.limits import MAX_STATES
from stream.model.formats.markup import Element, parse
from stream.model.formats.noisy import noisy_max
from stream.model.variable import MAX_TABLE_ENTRIES, normalised

_USABLE = ("cpt", "deterministic", "noisymax")
_KINDS = {"equation": "continuous", "mau": "utility", "noisyadder": "noisy adder"}


def read(content: bytes, draft: Draft) -> None:
    root = parse(content, draft.file, "smile", "a GeNIe network")
    nodes = [(node.attributes.get("id", ""), node) for node in root.one("nodes").children]
    later = [(node.attributes.get("id", ""), node) for dynamic in root.all("dynamic") for node in dynamic.children]
    refuse(
        [(name, _KINDS.get(node.tag, node.tag), node.place) for name, node in nodes + later if node.tag not in _USABLE]
    )
    _refuse_other_times(nodes, later)
    for name, node in nodes:
        _declare(name, node, draft)
    programs = [genie.attributes.get("app", "") for each in root.all("extensions") for genie in each.all("genie")]
    from_agrum = any(program.startswith("aGrUM") for program in programs)
    for name, node in nodes:
        parents = _parents(node)
        if from_agrum and len(parents) > 1:
            raise ModelError(
                f"aGrUM wrote this file, and it orders parents the other way from GeNIe, so {name}'s table could be "
                "read two ways. Save the network from aGrUM as .bifxml or .net.",
                node.place,
            )
        _define(name, parents, node, draft)
    _read_plate(dict(nodes), later, draft)


def _refuse_other_times(nodes: list[tuple[str, Element]], later: list[tuple[str, Element]]) -> None:
    """A step depends only on the one before it, and a stream has no last step."""
    if odd := [(name, node) for name, node in nodes if _temporal_type(node) not in ("contemporal", "anchor", "plate")]:
        named = listed([f"{name} ({_temporal_type(node)})" for name, node in odd])
        raise ModelError(
            f"Only plate, contemporal and anchor nodes can be used, and these are not: {named}. "
            "A stream has no last step, so move a terminal node onto the plate.",
            odd[0][1].place,
        )
    if far := [(name, node) for name, node in later if node.attributes.get("order") != "1"]:
        named = listed([f"{name} (order {node.attributes.get('order', 'not given')})" for name, node in far])
        raise ModelError(
            f"Only temporal arcs of order 1 can be used, and these nodes have others: {named}. "
            "Carry the older state forward in a plate node that copies it.",
            far[0][1].place,
        )


def _read_plate(nodes: dict[str, Element], later: list[tuple[str, Element]], draft: Draft) -> None:
    """A table of order 1 is indexed by the node's ordinary parents, then by its temporal ones.

    That is the order in SMILE's tutorial 6. An anchor is a parent only in the first step.
    """
    types = {name: _temporal_type(node) for name, node in nodes.items()}
    for name, node in later:
        previous = _parents(node)
        if off_plate := [each for each in (name, *previous) if types.get(each) != "plate"]:
            raise ModelError(f"Temporal arcs join plate nodes, and {listed(off_plate)} is not one.", node.place)
        if not previous or len(set(previous)) < len(previous):
            raise ModelError(f"{name}'s table of order 1 needs temporal parents, each named once.", node.place)
        present = [parent for parent in _parents(nodes[name]) if types[parent] != "anchor"]
        _define(name, [*present, *previous], node, draft, len(previous))
    with_past = {name for name, _ in later}
    for name, node in nodes.items():
        parent_of_type = {types[parent]: parent for parent in _parents(node)}
        if types[name] == "plate":
            draft.mark_changing(name)
            if "anchor" in parent_of_type and name not in with_past:
                raise ModelError(
                    f"{name} depends on the anchor {parent_of_type['anchor']} in the first step, and has no table of "
                    "order 1 for the later ones. Give it a temporal arc, or make the anchor contemporal.",
                    node.place,
                )
        elif "plate" in parent_of_type:
            raise ModelError(
                f"{name} is off the plate, so it cannot depend on {parent_of_type['plate']}, which is on it.",
                node.place,
            )


def _temporal_type(node: Element) -> str:
    return node.attributes.get("dynamic", "contemporal")


def _parents(node: Element) -> list[str]:
    return _words(node.optional("parents"), MAX_STATES)


def _define(name: str, parents: list[str], node: Element, draft: Draft, lagged: int = 0) -> None:
    if node.tag == "cpt":
        draft.define_by_rows(name, parents, node.one("probabilities").numbers, lagged)
    elif node.tag == "deterministic":
        outcomes = node.one("resultingstates")
        positions = draft.positions(name, outcomes.place)
        states = [positions[word] for word in _words(outcomes, MAX_TABLE_ENTRIES)]
        draft.define_by_outcomes(name, parents, states, outcomes.place, lagged)
    else:
        _define_noisy_max(name, parents, node, draft, lagged)


def _words(element: Element | None, most: int) -> list[str]:
    return element.text.split(maxsplit=most) if element else []


def _declare(name: str, node: Element, draft: Draft) -> None:
    states = [state.attributes.get("id", "") for state in node.all("state")]
    edges = None
    if intervals := node.optional("intervals"):
        edges = read_edges(name, _words(intervals, MAX_STATES + 1), intervals.place)
    if not any(states):
        states = range_names(edges) if edges else _words(node.optional("values"), MAX_STATES) or states
    draft.declare(name, states, node.place, edges)


def _define_noisy_max(name: str, parents: list[str], node: Element, draft: Draft, lagged: int) -> None:
    """`parameters` has a row for each state of each parent, in the order of `strengths`, and then the leak's."""
    *sizes, width = draft.blank(name, parents, node.place).shape
    spans = list(pairwise([0, *accumulate(sizes)]))
    numbers = node.one("parameters").numbers

    def describe(index: Index) -> tuple[str, Place]:
        return f"Row {index[0] + 1} of {name}'s parameters", numbers.place_of(index[0] * width)

    values = numbers.read((sum(sizes) + 1) * width, f"The noisy-MAX node {name}")
    rows = normalised(np.reshape(values, (-1, width)), describe)
    strengths = node.one("strengths").numbers.read(sum(sizes), f"{name}'s <strengths>") if parents else []
    causes = []
    for parent, (start, end) in zip(parents, spans, strict=True):
        if sorted(strengths[start:end]) != list(range(end - start)):
            raise ModelError(f"{name}'s strengths must list each state of {parent} once.", node.one("strengths").place)
        causes.append(rows[start:end][np.argsort(strengths[start:end])])
    draft.define(name, parents, noisy_max(name, causes, rows[-1], node.place), node.place, lambda _: node.place, lagged)
