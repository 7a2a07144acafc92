// Numbers, times and names as the console writes them.

/** Only certainty is written as 0% or 100%. */
export function percent(value) {
  if (value > 0 && value < 0.001) return "<0.1%";
  if (value < 1 && value > 0.999) return ">99.9%";
  return `${(value * 100).toFixed(value === 0 || value === 1 ? 0 : 1)}%`;
}

export const number = (value) => (value == null ? "–" : value.toLocaleString("en", { maximumSignificantDigits: 3 }));
export const count = (value) => value.toLocaleString("en");
export const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const seconds = (time) => Date.parse(time) / 1000;

const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

/** In the reader's time zone, with the date unless it is today. */
export function clock(time) {
  const moment = new Date(time);
  const today = moment.toDateString() === new Date().toDateString();
  return `${today ? "" : `${DATE.format(moment)}, `}${TIME.format(moment)}`;
}

/** The name of a declared default, or of a channel. */
export function subject({ variable, source }) {
  if (source == null) return variable;
  return source === variable ? `the source of ${variable}` : `${source} on ${variable}`;
}

/** What a report said. */
export function claim({ state, confidence, value, likelihood }) {
  if (value != null) return String(value);
  if (state != null)
    return [state].flat().join(" or ") + (confidence == null ? "" : ` (${number(confidence * 100)}% sure)`);
  const weights = Object.entries(likelihood ?? {}).map(([name, weight]) => `${name} ${number(weight)}`);
  return weights.join(", ") || "–";
}

/** Each state with its probability, or else with its belief and plausibility; null if there are neither. */
export function beliefsOf({ probabilities, support }, states) {
  if (probabilities) return states.map((state) => ({ state, value: probabilities[state] }));
  if (!support) return null;
  return states.map((state) => ({ state, value: support[state]?.belief, upTo: support[state]?.plausibility }));
}

const own = (byName, name) => (byName && Object.hasOwn(byName, name) ? byName[name] : null);

/** The same, for one of the variables of a belief update. */
export const beliefsIn = ({ probabilities, support }, { name, states }) =>
  beliefsOf({ probabilities: own(probabilities, name), support: own(support, name) }, states);

/** A number in a sensor's own unit. */
export function amount(value, digits = 9) {
  const isExtreme = value !== 0 && Math.abs(Math.log10(Math.abs(value)) - 3) > 9;
  return value.toLocaleString("en", { maximumSignificantDigits: digits, notation: isExtreme ? "scientific" : "standard" });
}

/** A mean, to the second digit of its standard deviation. */
export function estimate({ mean, sd }) {
  if (!sd) return amount(mean);
  const unit = 10 ** (Math.floor(Math.log10(sd)) - 1);
  return `${amount(Math.round(mean / unit) * unit + 0)} ± ${amount(sd, 2)}`;
}

/** What a numeric variable reads and what it should, as far as they are known, each with its label. */
export function amountsIn({ estimates, expected }, { name }) {
  const best = own(estimates, name);
  const predicted = own(expected, name) ?? (best?.sd ? best : null);
  return [best?.sd === 0 && ["reads", estimate(best)], predicted && ["expected", estimate(predicted)]].filter(Boolean);
}

/** How a numeric reading stood to its prediction. */
export const deviation = ({ off, expected, spread }) =>
  `${amount(Math.abs(off), 3)} ${off > 0 ? "above" : "below"} the expected ${estimate({ mean: expected, sd: spread })}`;

export const pirLink = (pir, more = {}) => `#/?${new URLSearchParams({ pir, ...more })}`;
