"""The NET language of Hugin, which SamIam, bnlearn, gRain and aGrUM also write."""

from stream.model.errors import ModelError
from stream.model.formats import blocks
from stream.model.formats.blocks import Block
from stream.model.formats.draft import Draft, refuse
from stream.model.formats.intervals import range_names, read_edges
from stream.model.formats.normals import read_normals
from stream.model.formats.syntax import parse

GRAMMAR = (
    blocks.GRAMMAR
    + r"""
TABLE: "data"
RUN: /[^;%{}\s][^;%{}]*+/
WORD: /[^\s;,(){}"%=|:]++/
ITEM: /\[[-+.\w]{1,40};[-+.\w]{1,40}[\[\]]|[^\s;,(){}"%]++/
%ignore /(?:%[^\n]*+\s*+){1,1000}/
"""
)
_WANTED = frozenset({"states", "subtype", "state_values", "data", "model_data"})
_CONTINUOUS = ["continuous", "node"]


def read(content: bytes, draft: Draft) -> None:
    top = blocks.blocks(parse(content, GRAMMAR, draft.file, "Hugin NET"), draft.file, _WANTED)
    classes = [block for block in top if block.head[0] == "class"]
    if len(classes) > 1:
        raise ModelError(
            "The file holds several classes. Save the one that you need as a flat network.", classes[1].place
        )
    parts = [block for block in top if block.head[0] not in ("net", "class")]
    parts += [block for each in classes for block in blocks.blocks(each.branch, draft.file, _WANTED)]
    nodes = [block for block in parts if block.head[0] != "potential"]
    refuse([(_name(node), kind, node.place) for node in nodes if (kind := _unusable(node))])
    for node in nodes:
        _declare(node, draft)
    for potential in parts:
        if potential.head[0] == "potential":
            _define(potential, draft)


def _name(node: Block) -> str:
    return node.head[1] if node.head[0] == "instance" and node.head[1:] else node.head[-1]


def _unusable(node: Block) -> str | None:
    if node.head[:-1] in (["node"], ["discrete", "node"], _CONTINUOUS):
        return None
    return next((word for word in node.head[:-1] if word not in ("discrete", "node")), "of no known kind")


def _declare(node: Block, draft: Draft) -> None:
    if node.head[:-1] == _CONTINUOUS:
        draft.declare(_name(node), (), node.place, is_number=True)
        return
    name, states, values = _name(node), node.words("states"), node.words("state_values")
    edges = read_edges(name, values, node.place) if node.word("subtype") == "interval" else None
    if not any(states):
        unnamed = ["false", "true"] if node.word("subtype") == "boolean" else values or states
        states = range_names(edges) if edges else unnamed
    draft.declare(name, states, node.place, edges)


def _define(potential: Block, draft: Draft) -> None:
    name, bar, *parents = [*potential.arguments, "", ""][: max(2, len(potential.arguments))]
    if not name or bar not in ("", "|"):
        raise ModelError("A potential is for one node: `potential (Child | Parent Parent)`.", potential.place)
    if "data" not in potential.attributes:
        advice = " Have Hugin generate the table from its expression." if "model_data" in potential.attributes else ""
        raise ModelError(f"{name} has no table.{advice}", potential.place)
    data = potential.attributes["data"]
    if draft.is_number(name):
        rows = read_normals(name, data.runs, [*filter(draft.is_number, parents)], draft.file)
        draft.define_number(name, parents, rows, data.place)
    else:
        draft.define_by_rows(name, parents, data.numbers)
