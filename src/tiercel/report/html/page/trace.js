// The trace viewer: the likely causes, the steps, and the selected step's page and events.

import { h, hWith } from "./dom.js";
import { causesPanel } from "./trace_causes.js";
import { loadTrace } from "./trace_data.js";
import { EventPane } from "./trace_events.js";
import { PagePane } from "./trace_pages.js";
import { StepList, stepSummary } from "./trace_steps.js";

function traceParts(trace, screenshot, address) {
  const { steps, failure } = trace;
  const select = (index, event) => {
    if (steps.length) list.select(index);
    summary.replaceChildren(
      h("div", steps.length ? stepSummary(trace, index) : h("p.note", "The test took no steps.")),
    );
    pages.select(steps[index], event);
    events.select(index);
  };
  const choose = (index, event) => {
    select(index, event);
    address?.set(String(index + 1));
  };
  const showEvent = (event) => {
    choose(event.step, event);
    list.element.focus({ preventScroll: true });
    viewer.scrollIntoView({ block: "nearest" });
  };
  const usual = failure >= 0 ? steps.findIndex((step) => step.is_failure) : Math.max(0, steps.length - 1);
  const follow = (number) => select(steps[number - 1] ? number - 1 : usual);

  const pages = new PagePane(trace, screenshot);
  const events = new EventPane(trace, showEvent);
  const list = new StepList(trace, choose, {
    ArrowLeft: () => pages.move(-1),
    ArrowRight: () => pages.move(1),
  });
  const summary = hWith("section.step-summary", { "aria-label": "Selected step" });
  const keys = h(
    "p.note.keys",
    h("kbd", "↑"),
    h("kbd", "↓"),
    " step ",
    h("kbd", "←"),
    h("kbd", "→"),
    " before, after",
  );
  const viewer = h(
    "div.viewer",
    h("div.step-column", list.element, keys),
    h("div.moment", summary, pages.element, events.element),
  );
  follow(address?.get());
  address?.watch((number) => viewer.isConnected && follow(number));
  return [causesPanel(trace, showEvent), viewer, trace.notes.map((note) => h("p.note", note))];
}

/** `address` keeps the number of the selected step: see `viewState`. */
export function traceViewer(file, screenshot, address) {
  const element = hWith("section.trace", { "aria-label": "Trace" }, h("p.note", "Opening the trace…"));
  loadTrace(file)
    .then((trace) => h("div.stack", traceParts(trace, screenshot, address)))
    .catch((error) => h("p.note", `${file.path}: This trace cannot be shown (${error.message}).`))
    .then((content) => element.replaceChildren(content));
  return element;
}
