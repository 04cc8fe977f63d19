// The events that most likely explain a failure, shown without a click.

import { counted, duration, folded, h, hWith, tag } from "./dom.js";
import { hasView, isEcho, isUnanswered } from "./trace_data.js";
import { eventDetails, eventHeadline, eventTag, stepLink } from "./trace_events.js";
import { Screen } from "./trace_screen.js";

const CAUSES_IN_VIEW = 4;
const MOST_CAUSES = 50;

/** Lower is likelier. A missing image or font is seldom why a test failed. */
function causeRank(event) {
  if (
    event.kind === "request" &&
    /\.(png|jpe?g|gif|svg|webp|avif|ico|woff2?|ttf|map)([?#]|$)/.test(event.text)
  )
    return 3;
  if (event.kind === "flash" && /^\s*\p{L}+ing\b.{0,30}(…|\.\.\.)\s*$/u.test(event.text)) return 2; // "Saving…"
  return event.kind === "console" || isUnanswered(event) ? 1 : 0;
}

/** Each cause once, with how often it happened up to the failure. Among equals, the latest comes first. */
function likelyCauses({ events, failure }) {
  const causes = new Map();
  for (const event of events) {
    const isSuspect = (event.is_problem && !isEcho(event)) || event.kind === "flash" || isUnanswered(event);
    if (!isSuspect || (failure >= 0 && event.step > failure)) continue;
    const text = event.kind === "request" ? event.text.split("?")[0] : event.text;
    const key = JSON.stringify([event.kind, event.label, text, event.status, event.context]);
    causes.set(key, { event, times: (causes.get(key)?.times ?? 0) + 1, rank: causeRank(event) });
  }
  return [...causes.values()].sort((one, other) => one.rank - other.rank || other.event.at - one.event.at);
}

function causeCard(trace, { event, times }, show, withPage) {
  const heading = h(
    "div.heading",
    eventTag(event),
    h("code.grow", eventHeadline(event)),
    event.context && tag(event.context),
    times > 1 && h("span.faint", `${times} times`),
    event.kind === "flash" && event.seconds > 0 && h("span.faint", `for ${duration(event.seconds)}`),
    stepLink(trace, event, show),
  );
  const page = withPage && event.kind === "flash" && hasView(trace, event.view);
  const opener = { type: "button", "aria-label": "Show the page at that moment", click: () => show(event) };
  const thumbnail =
    page &&
    h(
      "div.thumbnail",
      new Screen(trace.pages, event.view, { tallest: 200 }).element,
      hWith("button", opener),
    );
  return h(
    event.is_problem ? "li.cause.failed" : "li.cause.unproven",
    heading,
    eventDetails(event),
    thumbnail,
  );
}

export function causesPanel(trace, show) {
  const causes = likelyCauses(trace);
  const cards = (some, withPages) =>
    h(
      "ul.causes",
      some.map((cause) => causeCard(trace, cause, show, withPages)),
    );
  const rest = causes.slice(CAUSES_IN_VIEW, MOST_CAUSES);
  return (
    causes.length > 0 &&
    hWith(
      "section.panel",
      { "aria-label": "Likely causes" },
      h("h3", "Likely causes"),
      cards(causes.slice(0, CAUSES_IN_VIEW), true),
      rest.length > 0 &&
        folded("part", counted(rest.length, "more possible cause"), () => cards(rest, false)),
    )
  );
}
