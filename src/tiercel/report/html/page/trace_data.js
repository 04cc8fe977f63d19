// Unpacks an embedded trace (see traces.py), and works out how its events and steps belong together.

import { attachment } from "./dom.js";

async function unpacked(packed) {
  const binary = atob(packed);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

async function unpackedPages({ pages, strings: places = [] }) {
  const holders = new Map(
    [...new Set(places.map(([number]) => number))].map((one) => [one, attachment(one)]),
  );
  const strings = await Promise.all(places.map(([number, key]) => unpacked(holders.get(number).holds[key])));
  const restored = (value) => {
    if (typeof value !== "object" || value === null) return value;
    if (Number.isInteger(value.$string)) return strings[value.$string];
    for (const key of Object.keys(value)) value[key] = restored(value[key]);
    return value;
  };
  return restored(await unpacked(pages));
}

/** Adds `failure`, the last failing step's index or -1; to each event its `step`; to each step its `problems`. */
export async function loadTrace(file) {
  const [trace, pages] = await Promise.all([unpacked(file.trace), file.pages && unpackedPages(file)]);
  const { steps, events } = trace;
  for (const step of steps) step.problems = 0;
  let index = 0;
  for (const event of events) {
    while (steps[index + 1]?.at <= event.at) index++;
    event.step = index;
    if (event.is_problem && steps.length && !isEcho(event)) steps[index].problems++;
  }
  if (file.note) trace.notes.push(file.note);
  return { ...trace, pages, failure: steps.findLastIndex((step) => step.is_failure) };
}

/** The browser's own console line about a failed request, which has an event already. */
export const isEcho = ({ kind, text }) => kind === "console" && text.startsWith("Failed to load resource");
export const isUnanswered = (event) => event.kind === "request" && !event.status && !event.failure;
export const hasView = (trace, index) => Boolean(trace.pages?.views?.[index]);

/** What happened from this step's start to the next one's, and the requests that were still under way. */
export function eventsOfStep({ steps, events }, index) {
  const lastsInto = (event) =>
    event.kind === "request" && (isUnanswered(event) || event.at + (event.seconds ?? 0) > steps[index].at);
  return events.filter((event) => event.step === index || (event.step < index && lastsInto(event)));
}
