// One PIR: keeps its status and its events up to date, and shows one of three tabs over them.

import { about, follow, get, keepRunning, pause, Refusal, showConnection } from "./api.js";
import { ExplanationTab } from "./explanation.js";
import { percent, pirLink } from "./format.js";
import { NetworkTab } from "./network.js";
import { OverviewTab } from "./overview.js";
import { badge, empty, when } from "./parts.js";
import { html, render } from "./vendor/lit-html/lit-html.js";

const KEPT_EVENTS = 1000;
const REFRESH_MS = 300;
const TABS = {
  overview: ["Overview", OverviewTab],
  network: ["Network", NetworkTab],
  explanation: ["Explanation", ExplanationTab],
};

export class PirPage {
  /** The model's graph, and its nodes by name. */
  graph = null;
  nodes = null;
  status = null;
  chosen = null;
  /** By id, oldest first. */
  events = new Map();
  expanded = new Set();
  tabs = {};

  constructor(root, signal, pir) {
    Object.assign(this, { root, signal, pir });
    keepRunning((round) => this.watch(round).catch((error) => this.refused(error)), signal);
  }

  show(params) {
    this.tabName = Object.hasOwn(TABS, params.get("tab")) ? params.get("tab") : "overview";
    this.tab = this.tabs[this.tabName] ??= new TABS[this.tabName][1](this);
    this.tab.opened?.();
    if (this.status) this.update();
  }

  update() {
    this.draw();
    this.refreshSoon();
  }

  refreshSoon() {
    this.refresh().catch(() => showConnection(false));
  }

  /** The stream is opened before the history is read, so nothing falls between them. */
  async watch(signal) {
    const batches = await follow(this.pir, signal);
    const history = await get(`${about("history", this.pir)}?limit=${KEPT_EVENTS}`, signal);
    const graph = await get(about("models", this.pir.split("/")[0]), signal);
    if (JSON.stringify(graph) !== JSON.stringify(this.graph)) {
      Object.assign(this, { graph, nodes: new Map(graph.nodes.map((node) => [node.name, node])) });
    }
    this.events.clear();
    this.keep(history.events);
    await this.refresh();
    for await (const events of batches) {
      this.keep(events);
      this.refreshSoon();
    }
    throw new Error("The stream of events ended.");
  }

  keep(events) {
    for (const event of events) if (event.id) this.events.set(event.id, event);
    for (const id of this.events.keys()) {
      if (this.events.size <= KEPT_EVENTS) break;
      this.events.delete(id);
    }
  }

  /** However fast events come, it asks once at a time, and once more after the last. */
  async refresh() {
    this.stale = true;
    if (this.refreshing) return;
    this.refreshing = true;
    try {
      while (this.stale && !this.signal.aborted) {
        this.stale = false;
        const started = performance.now();
        this.status = await get(about("pirs", this.pir));
        showConnection(true);
        this.draw();
        if (await this.tab.refresh?.()) this.draw();
        await pause(Math.max(REFRESH_MS, performance.now() - started));
      }
    } finally {
      this.refreshing = false;
    }
  }

  refused(error) {
    if (!(error instanceof Refusal)) throw error;
    showConnection(true);
    this.status = null;
    render(html`${this.heading()}<section class="card">${empty("No PIR has this name yet.")}</section>`, this.root);
  }

  /** The events in the order in which they happened; on Kafka, each type comes by its own topic. */
  timeline() {
    const order = (event) => [Date.parse(event.time ?? this.status.time), event.sequence ?? Number.MAX_SAFE_INTEGER];
    return [...this.events.values()]
      .filter((event) => event.run === this.status.run)
      .map((event) => [...order(event), event])
      .sort((a, b) => a[0] - b[0] || a[1] - b[1])
      .map((entry) => entry[2]);
  }

  /** The watched variables that have states. */
  get charted() {
    return this.graph.watch.filter((name) => this.nodes.get(name)?.states.length);
  }

  /** The one of those that the tabs are about: the one chosen, or else one with an alert, or else the first. */
  get focus() {
    const { charted, graph } = this;
    const candidates = [this.chosen, ...graph.thresholds.map(({ variable }) => variable), charted[0]];
    return this.nodes.get(candidates.find((name) => charted.includes(name))) ?? graph.nodes[0];
  }

  focusChooser() {
    const choose = (event) => {
      this.chosen = event.target.value;
      this.update();
    };
    const focus = this.focus.name;
    if (!this.charted.length) return null;
    return html`<select aria-label="Variable" @change=${choose}>
      ${this.charted.map((name) => html`<option value=${name} ?selected=${name === focus}>${name}</option>`)}
    </select>`;
  }

  draw() {
    if (!this.status || this.signal.aborted) return;
    const link = ([name, [label]]) =>
      html`<a href=${pirLink(this.pir, { tab: name })}
        aria-current=${name === this.tabName ? "page" : "false"}>${label}</a>`;
    render(
      html`${this.heading()}
        <nav class="tabs" aria-label="Views">${Object.entries(TABS).map(link)}</nav>
        ${this.tab.view()}`,
      this.root,
    );
    this.tab.drawn?.();
  }

  heading() {
    const { status } = this;
    return html`<div class="heading">
      <div>
        <a class="back" href="#/">← All PIRs</a>
        <div class="title">
          <h1>${this.pir}</h1>
          ${status?.firing.map((name) => badge("alarm", `${name} firing${status.no_data?.includes(name) ? ", no data" : ""}`))}
          ${status?.cause === "close" ? badge("", "closed") : null}
        </div>
        ${status?.diagnosis ? html`<p class="problem">Since ${when(status.diagnosis.since)}: ${status.diagnosis.message}</p>` : null}
      </div>
      ${
        status &&
        html`<dl class="facts">
        <div><dt>Clock</dt><dd>${when(status.time)}</dd></div>
        <div><dt>Standing reports</dt><dd>${status.standing.length}</dd></div>
        <div><dt>Conflict</dt><dd>${percent(status.conflict)}</dd></div>
      </dl>`
      }
    </div>`;
  }
}
