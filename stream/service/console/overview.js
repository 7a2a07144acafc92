// A PIR at a glance: its answer and how it came about, the assumptions behind it, and the reports that stand.

import { activity } from "./activity.js";
import { Chart } from "./chart.js";
import { claim } from "./format.js";
import { believed, card, empty, shortened, table, when } from "./parts.js";
import { levelBadge, levelOf, meaning, pinButton } from "./pin.js";
import { explainRevision } from "./revision.js";
import { html } from "./vendor/lit-html/lit-html.js";

export class OverviewTab {
  constructor(page) {
    this.page = page;
    this.chart = new Chart((event) => explainRevision(event), page.signal);
  }

  view() {
    this.events = this.page.timeline();
    return html`<div class="columns overview">
      <div>${this.page.charted.length ? this.history() : null} ${activity(this.page, this.events)} ${this.standing()}</div>
      <div>${this.answer()} ${this.defaults()}</div>
    </div>`;
  }

  drawn() {
    if (this.page.charted.length) this.chart.update(this.events, this.page.focus, this.page.graph.thresholds);
  }

  history() {
    return card(
      "Belief over time",
      html`<div class="padded">
        ${this.chart.element}
        <p class="key muted">
          <span><i class="diamond"></i>default revised</span><span><i class="band"></i>alert firing</span>
          <span><i class="dotted"></i>alert threshold</span>
        </p>
      </div>`,
      this.page.focusChooser(),
    );
  }

  answer() {
    const { graph, nodes, status } = this.page;
    const names = [...new Set([this.page.focus.name, ...graph.watch])].filter(
      (name) => graph.watch.includes(name) && nodes.has(name),
    );
    const [shown, more] = shortened(this.page, "answer", names, 4);
    const block = (name) => html`<li><h3>${name}</h3>${believed(status, nodes.get(name))}</li>`;
    return card("Current answer", html`<ul class="rows">${shown.map(block)}</ul>${more}`);
  }

  defaults() {
    const { page } = this;
    const declared = page.graph.nodes.filter((node) => node.levels.length).map(({ name }) => levelOf(page, name));
    const [first, more] = shortened(page, "defaults", declared, 8);
    const line = (held) =>
      html`<li class="spread">
        <span class="name">${held.variable}<small>${meaning(page, held)}</small></span>
        ${levelBadge(page, held)}${pinButton(page, held)}
      </li>`;
    const shown = [...first, ...declared.slice(first.length).filter((held) => held.pinned || held.level !== "held")];
    return card(
      "Defaults",
      declared.length ? html`<ul class="rows">${shown.map(line)}</ul>${more}` : empty("This model declares none."),
    );
  }

  standing() {
    const { page } = this;
    const { standing, revised } = page.status;
    // A channel can be pinned or set aside with no report standing on it.
    const key = ({ source, variable }) => JSON.stringify([source, variable]);
    const reporting = new Set(standing.map(key));
    const silent = revised.filter((channel) => channel.source !== null && !reporting.has(key(channel)));
    const troubled = new Set(revised.map(key));
    const channels = [...standing, ...silent].sort(
      (a, b) => troubled.has(key(b)) - troubled.has(key(a)) || key(a).localeCompare(key(b)),
    );
    const [shown, more] = shortened(page, "standing", channels, 20);
    const row = (channel) => [
      html`<strong>${channel.source}</strong>${skew(page.status.skews, channel.source)}`,
      channel.content
        ? html`<span class="muted">${channel.variable} =</span> ${claim(channel.content)}`
        : html`<span class="muted">nothing on ${channel.variable}</span>`,
      when(channel.time),
      when(channel.expires),
      levelBadge(page, channel),
      pinButton(page, channel),
    ];
    return card(
      "Standing reports",
      channels.length
        ? html`${table(["Source", "Says", "Time", "Expires", "Health", ""], shown.map(row))}${more}`
        : empty("No report stands, so the answer is the model's prior."),
    );
  }
}

/** How far a source's clock is from the time at which its reports arrive, where that is more than a usual delay. */
function skew(skews, source) {
  const seconds = skews.find((each) => each.source === source)?.seconds ?? 0;
  if (Math.abs(seconds) < 5) return null;
  const amount = Math.round(Math.abs(seconds)).toLocaleString("en");
  return html` <span class="muted">${amount} s ${seconds > 0 ? "ahead" : "behind"}</span>`;
}
