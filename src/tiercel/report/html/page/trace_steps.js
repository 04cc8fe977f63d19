// The list of a trace's steps, and what the selected one was.

import { counted, duration, h, hWith, mark, scroller, tag } from "./dom.js";
import { listKeys, markSelected, openedAt } from "./lists.js";

const isCaught = (step) => Boolean(step.error) && !step.is_failure;

function stepMark(step) {
  if (!isCaught(step)) return mark(step.is_failure ? "failed" : "passed");
  return hWith("span.mark.skipped", {
    role: "img",
    "aria-label": "caught",
    title: "The test caught this error",
  });
}

const stepTitle = (step) => [step.title, step.text !== undefined && [" ", h("q", step.text)]];

function stepRow(step, isAfterFailure) {
  const frame = ({ file, line, code }, depth) =>
    h(
      depth ? "div.frame.inner" : "div.frame",
      h("span", `${file.split(/[\\/]/).at(-1)}:${line}`),
      ` ${code}`,
    );
  const problems = counted(step.problems, "problem");
  return hWith(
    `div.step${step.is_failure ? ".failure" : ""}${isAfterFailure ? ".afterwards" : ""}`,
    { role: "option" },
    stepMark(step),
    h("code", stepTitle(step)),
    isCaught(step) && tag("caught"),
    step.problems > 0 &&
      hWith(
        "span.tag.unproven",
        { role: "img", "aria-label": problems, title: problems },
        `! ${step.problems}`,
      ),
    step.seconds > 0 && h("span.faint", duration(step.seconds)),
    h("div.frames", (step.source ?? []).map(frame)),
  );
}

export class StepList {
  /** `choose(index)` is called for the user's choice. `keys` has handlers for other keys. */
  constructor({ steps }, choose, keys) {
    const failure = steps.findIndex((step) => step.is_failure);
    this.rows = steps.map((step, index) => stepRow(step, failure >= 0 && index > failure));
    const cut = failure < 0 ? steps.length : failure + 1;
    const later = this.rows.slice(cut);
    const click = ({ target }) =>
      target.closest(".step") && choose(this.rows.indexOf(target.closest(".step")));
    const keydown = listKeys(() => [this.index, steps.length], choose, keys);
    this.element = hWith(
      "div.step-list",
      { role: "listbox", "aria-label": "Steps", tabindex: 0, click, keydown },
      this.rows.slice(0, cut),
      later.length > 0 &&
        hWith(
          "div",
          { role: "group", "aria-label": "After the failure" },
          h("h4", "After the failure"),
          later,
        ),
    );
  }

  select(index) {
    this.index = index;
    markSelected(this.element, this.rows[index]);
    if (!this.element.clientHeight) openedAt(this.element, this.rows[index]);
  }
}

export function stepSummary({ steps }, index) {
  const step = steps[index];
  const frame = ({ file, line, function: name, code }) =>
    h("li", code !== step.title && [h("code", code), " "], h("span.faint", `${file}:${line} in ${name}`));
  const took = step.seconds > 0 ? ` · took ${duration(step.seconds)}` : "";
  const timing = `Step ${index + 1} of ${steps.length} · at ${step.at.toFixed(2)} s${took}`;
  return [
    h("div.heading", stepMark(step), h("code.grow.strong", stepTitle(step)), h("span.faint", timing)),
    step.source?.length > 0 && h("ol.source", step.source.map(frame)),
    isCaught(step) && h("p.note", "The test caught this error, and went on:"),
    step.error && scroller(step.is_failure ? "pre.bad" : "pre", step.error),
  ];
}
