// Why a default was revised. The event holds the whole account, so it can be given long afterwards.

import { openDialog } from "./dialog.js";
import { beliefsOf, claim, deviation, number, pirLink, subject } from "./format.js";
import { badge, bars, meter, table, when } from "./parts.js";
import { html } from "./vendor/lit-html/lit-html.js";

const CHECKS = {
  conflict: ["Conflict", "The reports and defaults contradicted each other more than the model allows."],
  impossible: ["Probability", "Under the defaults, the reports could not all be true."],
  constraint: ["Belief", "Belief in something that the model requires fell too low."],
  distance: ["Distance", "A report was too far from what the others predicted."],
  reinstated: ["Value", "The reason for an earlier revision no longer holds."],
  override: ["Value", "Someone pinned or released it."],
  health: ["Value", "The channel's behaviour over time was judged."],
};

export const explainRevision = (event) => openDialog("Why this revision", revision(event), { wide: true });

export function explainSurprise(page, report, reading, revisions) {
  const { variable, predicted, distance } = reading;
  const standing = page.status.standing.find((line) => line.id === report && line.variable === variable);
  const { limits } = page.graph;
  const how = predicted
    ? `lay at a distance of ${number(distance)} from its prediction. The limit is ${number(limits.distance)}.`
    : `was ${deviation(reading)}. That is ${number(distance)} standard deviations off, and the limit is ${number(limits.deviation)}.`;
  const content = html`<p class="lead">
      The report <code>${report}</code> from ${subject(reading)}
      ${standing ? html` said <strong>${claim(standing.content)}</strong>, and` : null}
      ${how}
    </p>
    ${
      predicted &&
      html`<section>
        <h3>What the other reports predicted for ${variable}</h3>
        ${bars(beliefsOf({ probabilities: predicted }, Object.keys(predicted)))}
      </section>`
    }
    ${
      revisions.length
        ? revisions.map((event) => html`<hr />${revision(event)}`)
        : html`<p class="muted">No default was revised for it, and it was posted all the same.</p>`
    }
    <p><a href=${pirLink(page.pir, { tab: "explanation" })}>See which reports disagree now →</a></p>`;
  openDialog("Why this report was surprising", content, { wide: true });
}

export function revision(event) {
  const [measure, reason] = CHECKS[event.trigger] ?? ["Value", event.trigger];
  const figures = [
    ["before", event.before],
    ["limit", event.limit],
    ["after", event.after],
  ];
  return html`<p class="lead">${event.message}</p>
    <section>
      <h3>What changed, at ${when(event.time)}</h3>
      ${changes(event.changes)}
    </section>
    <section>
      <h3>The check${event.checked ? ` on ${event.checked}` : ""}</h3>
      <p class="muted">${reason}
        ${event.report ? html`The cause was the report <code>${event.report}</code>.` : null}</p>
      <dl class="figures">
        ${figures
          .filter(([, value]) => value != null)
          .map(
            ([name, value]) =>
              html`<div><dt>${name === "limit" ? "Limit" : `${measure} ${name}`}</dt><dd>${number(value)}</dd></div>`,
          )}
      </dl>
    </section>
    ${event.ranking.length ? ranking(event.ranking) : null}
    ${event.alternatives.length ? alternatives(event.alternatives, measure) : null}
    ${
      event.nogood.length
        ? html`<section>
          <h3>Reports that cannot all be true</h3>
          <p class="badges">${event.nogood.map((id) => html`<code>${id}</code>`)}</p>
        </section>`
        : null
    }`;
}

const changes = (list) =>
  html`${list.map(
    (change) =>
      html`<p class="badges">
        <strong>${subject(change)}</strong>${badge("", change.from)} to ${badge("caution", change.to)}
        ${change.fault ? badge("alarm", change.fault) : null}
      </p>`,
  )}`;

function ranking(ranks) {
  const most = Math.max(...ranks.map((rank) => rank.sensitivity)) || 1;
  return html`<section>
    <h3>Candidates, by how much the check depends on each</h3>
    <div class="bars">
      ${ranks.map(
        (rank) =>
          html`<span class="name">${subject(rank)}</span>${meter(rank.sensitivity / most)}
            <span class="figure">${number(rank.sensitivity)}</span>`,
      )}
    </div>
  </section>`;
}

function alternatives(weighed, measure) {
  const row = (alternative) => [
    alternative.changes.map((change) => `${subject(change)} to ${change.to}`).join(", and "),
    number(alternative.value),
    alternative.passes ? badge("calm", "would pass") : badge("", "would fail"),
  ];
  return html`<section>
    <h3>Alternatives that were weighed</h3>
    ${table(["Revision", measure, "Check"], weighed.map(row))}
  </section>`;
}
