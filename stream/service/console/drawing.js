// A model's graph as SVG: a box with bars or amounts for each variable, and a pill for each rule.

import { amountsIn, beliefsIn, percent } from "./format.js";
import { Graph, layout } from "./vendor/dagre/dagre.esm.js";
import { html, svg } from "./vendor/lit-html/lit-html.js";

const [WIDTH, HEAD, ROW, FOOT, MOST_STATES] = [176, 30, 18, 8, 4];
const [BAR_LEFT, BAR_WIDTH, ARROW] = [80, 40, 7];

/** Where everything goes. It depends on the model alone, so nothing moves as beliefs change. */
export function place({ nodes, rules }) {
  const graph = new Graph().setDefaultEdgeLabel(() => ({}));
  graph.setGraph({ nodesep: 24, edgesep: 8, ranksep: 44, marginx: 24, marginy: 24 });
  // The library keeps its tables in plain objects, where a name like `constructor` would be misread.
  const ids = new Map(nodes.map((node, i) => [node.name, `v${i}`]));
  for (const node of nodes) {
    const height = HEAD + ROW * (node.kind === "number" ? 2 : Math.min(node.states.length, MOST_STATES)) + FOOT;
    graph.setNode(ids.get(node.name), { width: WIDTH, height, node });
  }
  for (const { name, parents } of nodes) {
    for (const parent of parents) graph.setEdge(ids.get(parent), ids.get(name), { ends: [parent, name] });
  }
  rules.forEach((rule, i) => {
    graph.setNode(`r${i}`, { width: 112, height: 26, rule });
    for (const name of Object.keys(rule.condition)) graph.setEdge(ids.get(name), `r${i}`, { ends: [name], rule });
    for (const name of Object.keys(rule.conclusion ?? {}))
      graph.setEdge(`r${i}`, ids.get(name), { ends: [name], rule });
  });
  layout(graph);
  const { width, height } = graph.graph();
  const boxes = graph.nodes().map((id) => graph.node(id));
  const edges = graph.edges().map(({ v, w }) => {
    const { points, ...edge } = graph.edge(v, w);
    return { ...edge, path: curve(graph.node(v), points, graph.node(w)) };
  });
  return { width, height, boxes, edges };
}

/** `tones` maps a variable's name to the class that colours it. */
export function drawing({ width, height, boxes, edges }, { beliefs, tones, selected, zoom, select }) {
  const variable = ({ node, x, y, height }) => svg`<g
    class="node ${node.kind} ${tones.get(node.name) ?? ""} ${node.name === selected ? "selected" : ""}"
    transform="translate(${x - WIDTH / 2} ${y - height / 2})" @click=${() => select(node.name)}>
    <title>${node.name}</title>
    <rect class="box" width=${WIDTH} height=${height} rx="8" />
    <text class="label" x="10" y="20">${cut(node.name, 22)}</text>
    ${node.kind === "number" ? amountsIn(beliefs, node).map(figure) : likeliest(beliefsIn(beliefs, node) ?? []).map(bar)}
  </g>`;
  const edge = ({ path, ends, rule }) =>
    svg`<path class="edge ${rule ? "logical" : ""} ${ends.includes(selected) ? "selected" : ""}" d=${path} />`;
  return html`<svg width=${width * zoom} height=${height * zoom} viewBox="0 0 ${width} ${height}" role="img"
    aria-label="The network. The panel beside it tells of one variable at a time.">
    <marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="8" markerHeight="8"
      markerUnits="userSpaceOnUse" orient="auto"><path d="M0 0 8 4 0 8z" /></marker>
    ${edges.map(edge)} ${boxes.map((box) => (box.node ? variable(box) : pill(box)))}
  </svg>`;
}

const bar = ({ state, value, upTo = value }, i) => svg`<g transform="translate(0 ${HEAD + ROW * i})">
  <text x="10" y="12">${cut(state, 10)}</text>
  <rect class="track" x=${BAR_LEFT} y="4" width=${BAR_WIDTH} height="8" rx="2" />
  <rect class="possible" x=${BAR_LEFT} y="4" width=${BAR_WIDTH * upTo} height="8" rx="2" />
  <rect class="value" x=${BAR_LEFT} y="4" width=${BAR_WIDTH * value} height="8" rx="2" />
  <text class="figure" x=${WIDTH - 8} y="12">${percent(value)}</text>
</g>`;

const figure = ([label, text], i) => svg`<g transform="translate(0 ${HEAD + ROW * i})">
  <text x="10" y="12">${label}</text>
  <text class="figure" x=${WIDTH - 8} y="12">${cut(text, 16)}</text>
</g>`;

const pill = ({ rule, x, y, width, height }) => svg`<g class="rule" transform="translate(${x} ${y})">
  <title>${ruleText(rule)}</title>
  <rect x=${-width / 2} y=${-height / 2} width=${width} height=${height} rx=${height / 2} />
  <text y="4">${cut(rule.name, 16)}</text>
</g>`;

export function ruleText({ condition, conclusion, validity }) {
  const all = (terms) =>
    Object.entries(terms)
      .map(([name, states]) => `${name} is ${states.join(" or ")}`)
      .join(" and ");
  const doubt = validity < 1 ? ` (validity ${percent(validity)})` : "";
  return `If ${all(condition)}, then ${conclusion ? all(conclusion) : "there is a contradiction"}${doubt}.`;
}

/** The states that fit in a box, in the model's order. */
function likeliest(beliefs) {
  const kept = beliefs.toSorted((a, b) => b.value - a.value).slice(0, MOST_STATES);
  return beliefs.filter((belief) => kept.includes(belief));
}

const cut = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

/** From the foot of one box to the head of another, upright wherever the layout has it pass a row of boxes. */
function curve(from, points, to) {
  const port = (box, towards) => box.x + Math.max(-0.3, Math.min(0.3, (towards.x - box.x) / box.width / 5)) * box.width;
  // Rules can form a cycle, in which some edge must run upwards.
  const down = Math.sign(to.y - from.y);
  const stops = [
    { x: port(from, points.at(2) ?? to), y: from.y + (down * from.height) / 2 },
    ...points
      .slice(1, -1)
      .filter((_, i) => i % 2)
      .flatMap(({ x, y }) => [-1, 1].map((side) => ({ x, y: y + down * side * HEAD }))),
    { x: port(to, points.at(-3) ?? from), y: to.y - down * (to.height / 2 + ARROW) },
  ];
  const bends = stops.slice(1).map(({ x, y }, i) => {
    const middle = (stops[i].y + y) / 2;
    return `C${stops[i].x} ${middle} ${x} ${middle} ${x} ${y}`;
  });
  return `M${stops[0].x} ${stops[0].y}${bends.join("")}v${down * ARROW}`;
}
