// A trace's console messages, requests, frames and other events: those of one step, or all, with a search.

import { readableBody } from "./bodies.js";
import { duration, figure, firstLine, folded, h, hWith, scroller, tag } from "./dom.js";
import { longList } from "./lists.js";
import { eventsOfStep, hasView, isUnanswered } from "./trace_data.js";

const EVENT_KINDS = {
  console: "Console",
  pageerror: "Uncaught error",
  request: "Request",
  socket: "WebSocket",
  navigation: "Navigation",
  dialog: "Dialog",
  bridge: "Bridge",
  ipc: "Command",
  flash: "Shown briefly",
};

export function eventTag(event) {
  const isDoubtful = event.kind === "flash" || event.label === "warning" || isUnanswered(event);
  const outcome = event.kind === "request" && (event.status ?? (event.failure ? "Failed" : "No answer"));
  const tint = event.is_problem ? "failed" : isDoubtful ? "unproven" : "skipped";
  return tag(String(outcome || EVENT_KINDS[event.kind]), tint);
}

export const eventHeadline = (event) => [event.label && h("b", `${event.label} `), firstLine(event.text)];

/** Whatever the headline has no room for. */
export function eventDetails({ text, body, sent, failure, url }) {
  const readable = readableBody(text);
  const more =
    readable === text && text.length > 0
      ? text.trimStart().slice(firstLine(text).length).replace(/^\n/, "")
      : readable;
  return [
    more.trim() && scroller("pre", more),
    failure && h("p.bad", failure),
    body && scroller("pre", readableBody(body)),
    sent && h("p.note.sent", "Sent: ", h("code", sent)),
    url && !text.includes(url) && h("p.note", url),
  ];
}

export const stepLink = (trace, event, show) =>
  trace.steps.length > 0 &&
  hWith("button.link", { type: "button", click: () => show(event) }, `Step ${event.step + 1}`);

function eventRow(trace, event, show, isOpen) {
  const summary = [
    h("span.at", `${event.at.toFixed(2)} s`),
    eventTag(event),
    h("code.grow", eventHeadline(event)),
    event.context && tag(event.context),
    Number.isFinite(event.seconds) && h("span.faint", duration(event.seconds)),
  ];
  const viewer = hWith("button.link", { type: "button", click: () => show(event) }, "Show the page then");
  const body = () => [
    eventDetails(event),
    h("p", hasView(trace, event.view) ? viewer : stepLink(trace, event, show)),
  ];
  return folded(event.is_problem ? "event.problem" : "event", summary, body, isOpen);
}

export class EventPane {
  /** `show(event)` goes to an event's step. */
  constructor(trace, show) {
    Object.assign(this, { trace, show, step: 0, showsAll: trace.steps.length === 0 });
    const scope = (showsAll) => hWith("button", { type: "button", click: () => this.update(showsAll) });
    this.scopes = [scope(false), scope(true)];
    const input = () => this.update(true);
    this.search = hWith("input", {
      type: "search",
      placeholder: "Search all events",
      "aria-label": "Search events",
      input,
    });
    const kinds = Object.entries(EVENT_KINDS).filter(([kind]) =>
      trace.events.some((one) => one.kind === kind),
    );
    const options = [["", "All kinds"], ["problem", "Problems"], ...kinds];
    this.kind = hWith(
      "select",
      { "aria-label": "Kind of event", change: () => this.update() },
      options.map(([value, text]) => hWith("option", { value }, text)),
    );
    this.list = h("div");
    const bar = h("div.bar", h("div.switch", this.scopes), this.kind, this.search);
    this.element = hWith("section.events", { "aria-label": "Events" }, bar, this.list);
  }

  /** Follow the selected step. A list of all events stays as it is, so that it can be worked through. */
  select(step) {
    this.step = step;
    if (this.showsAll && this.list.firstChild) this.count();
    else this.update();
  }

  /** The events that the filters leave: the step's, and all. */
  count() {
    const [terms, kind] = [this.search.value.toLowerCase().split(/\s+/), this.kind.value];
    const searched = (one) =>
      (one.searched ??= [
        one.label,
        one.text,
        one.status,
        one.failure,
        one.body,
        one.sent,
        one.url,
        one.context,
      ]
        .join(" ")
        .toLowerCase());
    const isKind = (one) => !kind || (kind === "problem" ? one.is_problem : one.kind === kind);
    const isWanted = (one) => isKind(one) && terms.every((term) => !term || searched(one).includes(term));
    const lists = [eventsOfStep(this.trace, this.step), this.trace.events].map((all) => all.filter(isWanted));
    ["This step", "All"].forEach((name, index) => {
      this.scopes[index].replaceChildren(`${name} `, h("b", figure(lists[index].length)));
      this.scopes[index].setAttribute("aria-pressed", this.showsAll === Boolean(index));
    });
    return lists;
  }

  update(showsAll = this.showsAll) {
    this.showsAll = showsAll;
    const events = this.count()[Number(showsAll)];
    const isSearch = this.search.value.trim() !== "";
    const isStart = showsAll ? (one) => !isSearch && one.step >= this.step : (one) => one.is_problem;
    const found = events.findIndex(isStart);
    const start = found < 0 && showsAll && !isSearch ? events.length - 1 : Math.max(0, found);
    const row = (event) => eventRow(this.trace, event, this.show, isSearch && events.length === 1);
    const nothing =
      isSearch || this.kind.value ? "No event matches." : "No console message, request or other event.";
    this.list.replaceChildren(
      events.length ? longList("div", events, row, start) : h("p.note.empty", nothing),
    );
  }
}
