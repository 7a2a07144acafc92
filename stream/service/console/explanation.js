// Why the answer is what it is now. It is costly to work out and long to read, so it changes only on request.

import { about, get } from "./api.js";
import { beliefsOf, number, percent, plural } from "./format.js";
import { badge, bars, card, empty, meter, problem, shortened, when } from "./parts.js";
import { explainRevision } from "./revision.js";
import { html } from "./vendor/lit-html/lit-html.js";

export class ExplanationTab {
  explanation = null;
  failure = null;
  /** The variable that was last asked about; null asks again. */
  asked = null;

  constructor(page) {
    this.page = page;
  }

  opened() {
    this.asked = null;
  }

  async refresh() {
    const variable = this.page.focus.name;
    if (variable === this.asked) return false;
    this.asked = variable;
    try {
      this.explanation = await get(`${about("explain", this.page.pir)}?${new URLSearchParams({ variable })}`);
      this.failure = null;
    } catch (error) {
      this.failure = error;
    }
    return true;
  }

  view() {
    const { page, explanation, failure } = this;
    const again = () => {
      this.opened();
      page.update();
    };
    const notice = (text) => html`<p class="notice">${text}<button @click=${again}>Explain again</button></p>`;
    if (failure) return html`<div class="stack">${notice("There is no explanation.")}${problem(failure)}</div>`;
    if (!explanation) return html`<section class="card">${empty("Working it out…")}</section>`;
    const { answers, sequence, time, cut_short } = explanation;
    const dated = html`<span>This is as of ${when(time)}; there is news since.</span>`;
    const remarks = cut_short.map((sentence) => html`<p class="muted">${sentence}</p>`);
    return html`${page.status.sequence > sequence ? notice(dated) : null}
      <div class="columns">
        <div>${answers.length ? this.answer(answers[0]) : this.estimates()} ${this.revisions()} ${this.disagreements()}</div>
        <div>${this.questions()} ${this.joint()} ${remarks}</div>
      </div>`;
  }

  list(key, items, most, line, otherwise) {
    const [shown, more] = shortened(this.page, key, items, most);
    return items.length ? html`<ul class="rows">${shown.map(line)}</ul>${more}` : empty(otherwise);
  }

  answer(answer) {
    return html`${this.belief(answer)} ${this.labels(answer)}`;
  }

  estimates() {
    const line = ([name, each]) =>
      html`<li class="spread"><span class="name">${name}</span><strong>${estimate(each)}</strong></li>`;
    const estimates = Object.entries(this.explanation.estimates ?? {});
    return card("Estimate", this.list("estimates", estimates, 8, line, "There is none yet."), this.page.focusChooser());
  }

  weights(state, { start, bits, weights }) {
    if (!weights.length || start === null) return null;
    const size = (weight) => weight.bits ?? weight.certainty;
    const most = Math.max(...weights.map((weight) => Math.abs(size(weight))), 0.05);
    const line = (weight) =>
      html`<li class="effect">
        <span>${weight.text} <span class="muted">${detail(weight, state)}</span></span>
        ${balance(size(weight) / most)}
        <span class="figure">${bits === null ? percent(weight.certainty) : signed(weight.bits)}</span>
      </li>`;
    const heading =
      bits === null
        ? "Each sensor's share in making it certain:"
        : `Each sensor's weight of evidence, in bits. One bit doubles the odds, which go from ${signed(start)} ` +
          `with nothing observed to ${signed(bits)}:`;
    return html`<p class="padded muted">${heading}</p>${this.list("weights", weights, 8, line)}`;
  }

  belief({ variable, state, value, effects, began, evidence }) {
    const most = Math.max(...effects.map(({ shift }) => Math.abs(shift)), 0.05);
    const line = ({ kind, text, time, shift }) =>
      html`<li class="effect">
        <span>${text} ${time ? html`<span class="muted">${PREPOSITIONS[kind]} ${when(time)}</span>` : null}</span>
        ${balance(shift / most)}
        <span class="figure">${signed(shift * 100)}</span>
      </li>`;
    const singly = html`<p class="padded muted">How many points each report and default adds, against leaving it out:</p>
      ${this.list("effects", effects, 8, line, "No report or default bears on it.")}`;
    return card(
      "Why this belief",
      html`<div class="padded verdict">
          <p class="lead"><strong>${variable} = ${state}</strong>, at ${percent(value)}.</p>
          ${began ? onset(began) : null}
        </div>
        ${evidence ? this.weights(state, evidence) : null}
        ${effects.length || !evidence?.weights.length ? singly : null}`,
      this.page.focusChooser(),
    );
  }

  labels({ variable, labels }) {
    const line = ({ state, holds, environments, count }) =>
      html`<li>
        <h3>${variable} ${holds ? "is" : "is not"} ${state}, given any one of ${plural(count, "argument")}</h3>
        <div class="stack">${environments.map(assumptions)}</div>
      </li>`;
    return labels.length ? card("Arguments", this.list("labels", labels, 6, line)) : null;
  }

  revisions() {
    const line = (event) =>
      html`<li class="spread">
        <span class="muted">${when(event.time)}</span><span class="name">${event.message}</span>
        <button @click=${() => explainRevision(event)}>Why?</button>
      </li>`;
    const latestFirst = this.explanation.revisions.toReversed();
    return card(
      "Revisions in force, and the latest",
      this.list("revisions", latestFirst, 5, line, "Nothing has been revised."),
    );
  }

  disagreements() {
    const { surprises, nogoods } = this.explanation;
    const line = (item) => html`<li class="stack">${item.assumptions ? nogood(item) : surprise(item)}</li>`;
    return card("Which reports disagree", this.list("disagreements", [...surprises, ...nogoods], 5, line, "None do."));
  }

  questions() {
    const { questions } = this.explanation;
    const line = ({ variable, bits, about: asked, outcomes }) =>
      html`<li>
        <details>
          <summary>
            <span>${variable}</span>${meter(bits / (questions[0].bits || 1))}
            <span class="figure">${bits.toFixed(3)} bits</span>
          </summary>
          ${Object.entries(outcomes).map(
            ([state, probabilities]) =>
              html`<h3>If it is ${state}, ${asked} is</h3>
                ${bars(beliefsOf({ probabilities }, Object.keys(probabilities)))}`,
          )}
        </details>
      </li>`;
    return card(
      "What to find out next",
      this.list("questions", questions, 6, line, "No other variable would tell more."),
    );
  }

  joint() {
    const joint = this.explanation.most_probable;
    if (!joint) return null;
    const line = ([name, state]) =>
      html`<li class="spread"><span class="name muted">${name}</span><strong>${state}</strong></li>`;
    const odds = joint.probability === null ? null : html`<span class="muted">${percent(joint.probability)}</span>`;
    return card("Most probable whole picture", this.list("joint", Object.entries(joint.states), 8, line, "–"), odds);
  }
}

const POINTS = { signDisplay: "exceptZero", minimumFractionDigits: 1, maximumFractionDigits: 1 };

const PREPOSITIONS = { report: "at", channel: "since", older: "before" };

const signed = (value) => value.toLocaleString("en", POINTS);

const balance = (fraction) =>
  html`<span class="balance" aria-hidden="true">
    <span class=${fraction < 0 ? "against" : "for"} .style=${`width: ${50 * Math.abs(fraction)}%`}></span>
  </span>`;

/** The mean goes to the second digit of the standard deviation. */
function estimate({ mean, sd }) {
  if (!sd) return `${mean}`;
  const digits = { maximumFractionDigits: Math.min(Math.max(1 - Math.floor(Math.log10(sd)), 0), 20) };
  return `${mean.toLocaleString("en", digits)} ± ${sd.toLocaleString("en", digits)}`;
}

function detail({ time, reading }, state) {
  if (time) return html`before ${when(time)}`;
  if (!reading) return null;
  const { value, expected, if_not } = reading;
  if (!expected) return `last read ${value}`;
  return `reads ${value}; expected ${estimate(expected)}${if_not ? `, or ${estimate(if_not)} if not ${state}` : ""}`;
}

function onset({ median, earliest, latest, horizon, before_horizon }) {
  if (!median) return html`<p>It began before ${when(horizon)}, with probability ${percent(before_horizon)}.</p>`;
  const from = earliest ? when(earliest) : html`before ${when(horizon)}`;
  return html`<p>It probably began around ${when(median)} (90%: from ${from} to ${when(latest)}).</p>`;
}

const assumptions = (members) =>
  html`<p class="badges">
    ${members.length ? members.map(({ text }) => html`<span class="assumption">${text}</span>`) : "The rules alone."}
  </p>`;

const nogood = ({ by, assumptions: members }) =>
  html`<p>${badge("alarm", "Contradiction")}
    ${by === "logic" ? "These" : "By the network's tables, these"} cannot all hold:</p>
    ${assumptions(members)}`;

function surprise({ text, distance, limit, retract, distance_after, reading }) {
  const expected = reading?.expected ? `, where ${estimate(reading.expected)} was expected` : "";
  return html`<p>${badge("odd", "Surprise")} ${text}${expected}:
    its distance is ${number(distance)}, over the limit of ${number(limit)}.</p>
    ${
      retract?.length
        ? html`<p class="muted">It would be ordinary, at ${number(distance_after)}, without:</p>${assumptions(retract)}`
        : html`<p class="muted">No other reports were found whose retraction would make it ordinary.</p>`
    }`;
}
