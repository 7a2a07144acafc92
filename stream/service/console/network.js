// The network with its current beliefs, and a panel that tells of one variable and leads to its neighbours.

import { about, get } from "./api.js";
import { drawing, place, ruleText } from "./drawing.js";
import { claim } from "./format.js";
import { namesIn, nearby } from "./nearby.js";
import { believed, card, empty, problem } from "./parts.js";
import { levelBadge, levelOf, meaning, pinButton } from "./pin.js";
import { html } from "./vendor/lit-html/lit-html.js";

const READABLE_ZOOM = 0.62;
/** A network of more variables than this opens on the nearest few to the one selected. */
const [MOST_AT_ONCE, NEAREST] = [30, 14];
const KINDS = { network: "Probabilities", outside: "Belief and plausibility", token: "Belief tokens", number: "Amount" };

export class NetworkTab {
  beliefs = null;
  failure = null;

  constructor(page) {
    this.page = page;
  }

  async refresh() {
    const { graph, pir } = this.page;
    try {
      [this.beliefs, this.failure] = [await get(about("beliefs", pir)), null];
    } catch (error) {
      [this.beliefs, this.failure] = [this.page.status, error];
    }
    if (this.graph !== graph) {
      Object.assign(this, { graph, selected: this.page.focus.name, whole: graph.nodes.length <= MOST_AT_ONCE });
      this.layOut();
    }
    return true;
  }

  layOut() {
    this.placed = place(this.whole ? this.graph : nearby(this.graph, this.selected, NEAREST));
    Object.assign(this, { zoom: 1, shownIn: null });
  }

  toggleWhole() {
    this.whole = !this.whole;
    this.layOut();
    this.page.draw();
  }

  get viewport() {
    return this.page.root.querySelector(".viewport");
  }

  view() {
    if (this.graph !== this.page.graph) return html`<section class="card">${empty("Drawing the network…")}</section>`;
    const { beliefs, selected, zoom } = this;
    const find = ({ target }) => {
      const text = target.value.trim().toLowerCase();
      const names = this.graph.nodes.map((node) => node.name).filter((name) => name.toLowerCase().includes(text));
      if (text && names.length) this.select(names.find((name) => name.toLowerCase() === text) ?? names[0], true);
    };
    const tools = html`<div class="tools">
      <input type="search" list="variables" aria-label="Find a variable"
        placeholder="Find a variable   /" @input=${find} />
      <datalist id="variables">${this.graph.nodes.map((node) => html`<option value=${node.name}></option>`)}</datalist>
      <button aria-label="Zoom out" @click=${() => this.zoomTo(zoom / 1.3)}>−</button>
      <button aria-label="Zoom in" @click=${() => this.zoomTo(zoom * 1.3)}>+</button>
      <button @click=${() => this.zoomTo(this.fitting())}>Fit</button>
      ${
        this.graph.nodes.length > MOST_AT_ONCE
          ? html`<button @click=${() => this.toggleWhole()}>
              ${this.whole ? "Only nearby" : `All ${this.graph.nodes.length}`}
            </button>`
          : null
      }
    </div>`;
    const picture = html`${this.failure && problem(this.failure)}
      <div class="viewport" tabindex="0" role="group" aria-label="The drawing; arrow keys scroll it"
        @pointermove=${drag}>
        ${drawing(this.placed, { beliefs, selected, zoom, tones: this.tones(), select: (name) => this.select(name) })}
      </div>
      <p class="key muted padded">
        <span><i class="swatch watched"></i>watched</span><span><i class="swatch reported"></i>reported</span>
        <span><i class="swatch revised"></i>revised or pinned</span>
        ${this.whole ? null : html`<span>Showing the variables nearest to ${selected}.</span>`}
      </p>`;
    return html`<div class="columns"><div>${card("Network", picture, tools)}</div><div>${this.panel()}</div></div>`;
  }

  drawn() {
    if (!this.viewport || this.viewport === this.shownIn) return;
    this.shownIn = this.viewport;
    this.zoom = Math.max(this.fitting(), READABLE_ZOOM);
    this.select(this.selected, true);
  }

  tones() {
    const { graph, status } = this.page;
    return new Map([
      ...(graph.watch.length < graph.nodes.length / 2 ? graph.watch : []).map((name) => [name, "watched"]),
      ...status.standing.map(({ variable }) => [variable, "reported"]),
      ...status.revised.map(({ variable }) => [variable, "revised"]),
    ]);
  }

  fitting() {
    const { clientWidth, clientHeight } = this.viewport;
    return Math.min((clientWidth - 2) / this.placed.width, (clientHeight - 2) / this.placed.height, 1.15);
  }

  zoomTo(zoom) {
    this.zoom = Math.min(Math.max(zoom, this.fitting()), 2);
    this.select(this.selected, true);
  }

  select(name, centre = false) {
    const moved = name !== this.selected;
    this.selected = name;
    if (moved && !this.whole) this.layOut();
    this.page.draw();
    if (!centre) return;
    const { viewport, zoom } = this;
    const { x, y } = this.placed.boxes.find((box) => box.node?.name === name);
    viewport.scrollTo(x * zoom - viewport.clientWidth / 2, y * zoom - viewport.clientHeight / 2);
  }

  panel() {
    const { page, graph, selected: name } = this;
    const node = page.nodes.get(name);
    const part = (title, items) => (items.length ? html`<li><h3>${title}</h3>${items}</li>` : null);
    const go = (other) => {
      this.select(other, true);
      page.root.querySelector(".inspector").focus({ preventScroll: true });
    };
    const links = (names) =>
      names.map((other) => html`<button class="chip" @click=${() => go(other)}>${other}</button>`);
    const pinnable = (label, held) =>
      html`<div class="spread">
        <span class="name">${label}</span>${levelBadge(page, held)}${pinButton(page, held)}
      </div>`;
    const reports = page.status.standing.filter(({ variable }) => variable === name);
    const rules = graph.rules.filter((rule) => namesIn(rule).includes(name));
    const children = graph.nodes.filter(({ parents }) => parents.includes(name)).map((child) => child.name);
    const held = levelOf(page, name);
    return card(
      name,
      html`<ul class="rows inspector" tabindex="-1" aria-label=${name}>
        ${part(KINDS[node.kind], [believed(this.beliefs, node)])}
        ${part("Default", node.levels.length ? [pinnable(meaning(page, held), held)] : [])}
        ${part(
          "Reports",
          reports.map((report) => pinnable(`${report.source}: ${claim(report.content)}`, report)),
        )}
        ${part("Parents", links(node.parents))}
        ${part("Draws on the past of", links(node.previous))}
        ${part("Children", links(children))}
        ${part(
          "Rules",
          rules.map((rule) => html`<p>${ruleText(rule)}</p>`),
        )}
      </ul>`,
    );
  }
}

/** Touch scrolls by itself. */
function drag({ pointerType, buttons, currentTarget, movementX, movementY }) {
  if (pointerType === "mouse" && buttons === 1) currentTarget.scrollBy(-movementX, -movementY);
}
