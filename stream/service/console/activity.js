// What a person would want to hear about: revisions, alerts, surprises and rejections, latest first.

import { deviation, number, seconds, subject } from "./format.js";
import { badge, card, empty, shortened, when } from "./parts.js";
import { explainRevision, explainSurprise } from "./revision.js";
import { html } from "./vendor/lit-html/lit-html.js";

export function activity(page, events) {
  // A surprise is published after the revisions that it led to, but reads better as coming before them.
  const entries = events
    .flatMap((event) => entriesFor(page, event, events))
    .sort((a, b) => seconds(a.time) - seconds(b.time) || (b.kind === "Surprise") - (a.kind === "Surprise"))
    .reverse();
  const [shown, more] = shortened(page, "activity", entries, 8);
  const line = ({ time, tone, kind, text, explain }) =>
    html`<li>
      <span class="muted">${when(time)}</span><span>${badge(tone, kind)}</span><span class="text">${text}</span>
      <span>${explain ? html`<button @click=${explain}>Why?</button>` : null}</span>
    </li>`;
  return card(
    "Activity",
    entries.length
      ? html`<ol class="rows activity">${shown.map(line)}</ol>${more}`
      : empty("No revisions, alerts or surprises in the history that is kept."),
  );
}

function entriesFor(page, event, events) {
  const [time, text] = [event.time ?? page.status.time, event.message];
  switch (event.type) {
    case "revised-default": {
      const [tone, kind] = { reinstated: ["calm", "Reinstated"], override: ["pinned", "Override"] }[event.trigger] ?? [
        "caution",
        "Revised",
      ];
      return [{ time, tone, kind, text, explain: () => explainRevision(event) }];
    }
    case "alert":
      return [
        event.status === "firing"
          ? { time, tone: "alarm", kind: "Alert", text }
          : { time, tone: "calm", kind: "Resolved", text },
      ];
    case "rejected-report":
      return [{ time, tone: "", kind: "Rejected", text }];
    case "belief-update":
      return event.readings
        .filter((reading) => reading.surprising)
        .map((reading) => ({
          time,
          tone: "odd",
          kind: "Surprise",
          text: reading.predicted
            ? `A report from ${subject(reading)} was far from its prediction (distance ${number(reading.distance)}).`
            : `A reading from ${subject(reading)} was ${deviation(reading)}.`,
          explain: () => explainSurprise(page, event.report, reading, revisionsBefore(event, events)),
        }));
    default:
      return [];
  }
}

/** A step's revisions come just before its update. */
function revisionsBefore(update, events) {
  const revisions = [];
  for (let i = events.indexOf(update) - 1; events[i]?.type === "revised-default"; i--) revisions.unshift(events[i]);
  return revisions;
}
