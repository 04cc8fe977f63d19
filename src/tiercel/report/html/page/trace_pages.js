// The page at the selected step: before it, after it, at an event's moment, or in the real screenshot.

import { h, hWith, orElse } from "./dom.js";
import { enlarged, picture } from "./pictures.js";
import { hasView } from "./trace_data.js";
import { Inspector } from "./trace_inspector.js";
import { Screen } from "./trace_screen.js";

const TALLEST_PAGE = 480;

export class PagePane {
  constructor(trace, screenshot) {
    Object.assign(this, { trace, screenshot, isInspecting: false });
    const button = (text, click) => hWith("button", { type: "button", click }, text);
    this.inspect = button("Inspect", () => this.setInspecting(!this.isInspecting));
    this.enlarge = button("Enlarge", () => this.showEnlarged());
    this.switch = hWith("div.switch", { role: "group", "aria-label": "Moment" });
    this.address = h("code.grow.address");
    this.stage = h("div.backdrop");
    const bar = h("div.bar", this.switch, this.address, this.inspect, this.enlarge);
    this.element = hWith("section.page-pane", { "aria-label": "Page" }, bar, this.stage);
  }

  /** Show a step's page, or that of one of its events if the trace has it. */
  select(step = {}, event = {}) {
    const views = [
      ["Before", step.before],
      [event.kind === "flash" ? "While it showed" : "Before it left", event.view],
      ["After", step.after],
    ].filter(([, view]) => hasView(this.trace, view));
    const last = this.screenshot ? [["Screenshot"]] : [];
    this.choices = [...views, ...last].map(([name, view], index) => ({
      view,
      name,
      button: hWith("button", { type: "button", click: () => this.choose(index) }, name),
    }));
    this.switch.replaceChildren(...this.choices.map(({ button }) => button));
    const ofEvent = views.findIndex(([name]) => name !== "Before" && name !== "After");
    // An action's target is best seen before it; an error, after. The screenshot is of the test's end.
    const usual = step.error ? views.length - 1 : 0;
    this.choose(ofEvent >= 0 ? ofEvent : views.length ? usual : step.is_failure || !step.title ? 0 : -1);
  }

  move(by) {
    if (this.choices[this.chosen + by]) this.choose(this.chosen + by);
  }

  choose(index) {
    this.chosen = index;
    const choice = this.choices[index];
    const view = this.trace.pages?.views?.[choice?.view];
    for (const { button } of this.choices) button.setAttribute("aria-pressed", button === choice?.button);
    this.address.textContent = this.address.title = view?.url ?? "";
    const drawn = (screen) => screen === this.screen && this.setInspecting(this.isInspecting);
    this.screen =
      view && orElse(() => new Screen(this.trace.pages, choice.view, { tallest: TALLEST_PAGE, drawn }));
    this.inspect.hidden = this.enlarge.hidden = !this.screen;
    this.setInspecting(this.isInspecting);
    const missing = h(
      "p.note.empty",
      view ? "This page is damaged." : "The trace has no page for this step.",
    );
    const shot = choice && !view && picture(this.screenshot, "The page when the test failed");
    this.stage.replaceChildren(this.screen?.element ?? (shot || missing));
  }

  setInspecting(isInspecting) {
    this.isInspecting = isInspecting;
    this.inspect.setAttribute("aria-pressed", isInspecting);
    this.inspector?.close();
    this.inspector = isInspecting && this.screen?.document ? new Inspector(this.screen) : null;
    if (this.inspector) this.element.append(this.inspector.element);
  }

  showEnlarged() {
    const { name, view } = this.choices[this.chosen];
    enlarged(`${name}: ${this.address.textContent}`, new Screen(this.trace.pages, view).element);
  }
}
