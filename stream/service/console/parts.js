// Small pieces that several views use.

import { amountsIn, beliefsIn, clock, percent } from "./format.js";
import { html } from "./vendor/lit-html/lit-html.js";

export const badge = (tone, text) => html`<span class="badge ${tone}">${text}</span>`;
export const when = (time) => (time ? html`<time datetime=${time} title=${time}>${clock(time)}</time>` : "–");
export const empty = (text) => html`<p class="empty">${text}</p>`;
export const problem = (error) => html`<p class="problem" role="alert">${error.message}</p>`;

export const card = (title, body, aside = null) =>
  html`<section class="card" aria-label=${title}>
    <header><h2>${title}</h2>${aside}</header>
    ${body}
  </section>`;

// Styles are set as properties, because the page's security policy forbids the `style` attribute.
export const meter = (value, upTo = value) =>
  html`<span class="meter" aria-hidden="true">
    <span class="possible" .style=${`width: ${upTo * 100}%`}></span>
    <span .style=${`width: ${value * 100}%`}></span>
  </span>`;

/** A bar for each state. Where there is a plausibility, a paler bar reaches to it. */
export const bars = (beliefs) =>
  html`<div class="bars">
    ${beliefs.map(
      ({ state, value, upTo }) =>
        html`<span class="name">${state}</span>${meter(value, upTo)}
          <span class="figure">${percent(value)}${upTo > value ? ` to ${percent(upTo)}` : ""}</span>`,
    )}
  </div>`;

/** What is believed of a variable: its bars, or a number's amounts. */
export function believed(update, node) {
  if (node.kind !== "number") return bars(beliefsIn(update, node) ?? []);
  const line = ([label, text]) => html`<p class="spread"><span class="name">${label}</span>${text}</p>`;
  const amounts = amountsIn(update, node);
  return amounts.length ? amounts.map(line) : html`<p class="muted">Nothing is known yet.</p>`;
}

/** On a narrow screen each row becomes a block, with the headings as labels. */
export const table = (headings, rows) =>
  html`<table>
    <thead>
      <tr>${headings.map((heading) => (heading ? html`<th scope="col">${heading}</th>` : html`<td></td>`))}</tr>
    </thead>
    <tbody>
      ${rows.map((cells) => html`<tr>
        ${cells.map((cell, i) => html`<td data-label=${headings[i]}><div>${cell}</div></td>`)}
      </tr>`)}
    </tbody>
  </table>`;

/** The first few items of a list, and a button for the rest. `page.expanded` remembers the choice. */
export function shortened(page, key, items, most) {
  if (items.length <= most) return [items, null];
  const open = page.expanded.has(key);
  const toggle = () => {
    page.expanded.delete(key) || page.expanded.add(key);
    page.draw();
  };
  const label = open ? "Show fewer" : `Show all ${items.length}`;
  return [open ? items : items.slice(0, most), html`<button class="more" @click=${toggle}>${label}</button>`];
}
