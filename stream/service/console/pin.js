// Pinning a default or a channel at a level, with a preview of what each level would do to the answer.

import { about, post } from "./api.js";
import { openDialog } from "./dialog.js";
import { beliefsOf, number, subject } from "./format.js";
import { badge, bars, problem } from "./parts.js";
import { html } from "./vendor/lit-html/lit-html.js";

const CHANNEL_LEVELS = {
  trusted: "taken at its word",
  discounted: "weighed by its accuracy or reliability",
  ignored: "not counted",
};
const TONES = { held: "calm", trusted: "calm", ignored: "alarm" };

/** Where the declared default on a variable stands. */
export const levelOf = (page, variable) =>
  page.status.revised.find((line) => line.variable === variable && line.source === null) ?? {
    variable,
    source: null,
    level: "held",
    pinned: false,
  };

/** What a level amounts to, in a few words. */
export function meaning(page, { variable, source, level }) {
  if (source !== null) return CHANNEL_LEVELS[level];
  const { levels, states } = page.nodes.get(variable);
  const { row, table } = levels.find(({ name }) => name === level) ?? {};
  if (!row) return table ? "assumes another table" : "assumes nothing";
  const most = Math.max(...row);
  const favoured = states.filter((_, i) => row[i] === most);
  if (favoured.length === states.length) return "favours no state";
  const weight = most * favoured.length;
  return `assumes ${favoured.join(" or ")}${weight < 1 ? `, at ${number(weight * 100)}%` : ""}`;
}

export function levelBadge(page, { variable, source, level, pinned, fault }) {
  // A source that is discounted from the start is no cause for concern.
  const moved = page.status.revised.some((line) => line.variable === variable && line.source === source);
  const tone = Object.hasOwn(TONES, level) ? TONES[level] : moved ? "caution" : "";
  return html`<span class="badges">
    ${badge(tone, fault ? `${level}: ${fault}` : level)} ${pinned ? badge("pinned", "pinned") : null}
  </span>`;
}

export const pinButton = (page, held) =>
  html`<button aria-label="Pin ${subject(held)}" @click=${() => choose(page, held)}>Pin…</button>`;

function choose(page, held) {
  const { variable, source } = held;
  const levels =
    source === null ? page.nodes.get(variable).levels.map(({ name }) => name) : Object.keys(CHANNEL_LEVELS);
  const asked = page.focus;
  const override = (level) => (source === null ? { variable, level } : { variable, source, level });
  const previews = new Map();
  let failure = null;

  async function send(level) {
    try {
      await post(about("overrides", page.pir), override(level));
      dialog.close();
    } catch (error) {
      failure = error;
      dialog.show(form());
    }
  }

  function submit(event) {
    event.preventDefault();
    send(new FormData(event.target).get("level"));
  }

  const option = (level) =>
    html`<label class="option">
      <input type="radio" name="level" value=${level} aria-label=${level}
        ?checked=${level === held.level} ?autofocus=${level === held.level} />
      <span><strong>${level}</strong><small>${meaning(page, { ...held, level })}</small></span>
      <span>${previews.get(level)}</span>
    </label>`;

  const form = () =>
    html`<form class="stack" @submit=${submit}>
      <p class="muted">
        Nothing revises a pinned level until it is released.
        ${page.charted.length ? html`The bars show what <strong>${asked.name}</strong> would be at each.` : null}
      </p>
      <div class="stack" role="radiogroup" aria-label="Level">${levels.map(option)}</div>
      ${failure && problem(failure)}
      <div class="actions">
        ${held.pinned ? html`<button type="button" @click=${() => send("auto")}>Release</button>` : null}
        <button class="primary">Pin</button>
      </div>
    </form>`;

  const dialog = openDialog(`Pin ${subject(held)}`, form());
  for (const level of page.charted.length ? levels : []) {
    post(about("what-if", page.pir), { reports: [override(level)] })
      .then((outcome) => preview(outcome, asked), problem)
      .then((shown) => {
        previews.set(level, shown);
        dialog.show(form());
      });
  }
}

function preview({ answers, rejected }, node) {
  if (rejected.length) return problem(rejected[0]);
  return bars(beliefsOf(answers.find(({ variable }) => variable === node.name).after, node.states));
}
