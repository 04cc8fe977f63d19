// A captured page's DOM: a tree, a picker over the page, and one element's attributes and styles.

import { definitions, h, hWith, scroller } from "./dom.js";
import { listKeys, markSelected, openedAt } from "./lists.js";
import { memberOf, windowOf } from "./trace_screen.js";

const INSPECTED_STYLES = `display visibility opacity pointer-events position z-index overflow color
  background-color font-family font-size font-weight margin padding border transform cursor`.split(/\s+/);
const LONGEST_IN_TREE = 80;

const isElementNode = (node) => memberOf(node, "nodeType") === Node.ELEMENT_NODE;
const isTextNode = (node) => memberOf(node, "nodeType") === Node.TEXT_NODE;
const clipped = (text, size) => (text.length > size ? `${text.slice(0, size)}…` : text);

/** As the page had them: `replay.js` renames those that could fetch or run something, and adds two. */
const attributesOf = (element) =>
  [...memberOf(element, "attributes")]
    .filter(({ name }) => !/^(sandbox$|srcdoc$|data-user-state-)/.test(name))
    .map(({ name, value }) => ({ name: name.replace(/^data-captured-/, ""), value }));

function nodesUnder(node) {
  const inner = memberOf(node, "contentDocument");
  const nodes = [memberOf(node, "shadowRoot"), ...memberOf(inner ?? node, "childNodes")];
  const isShown = (one) => (isTextNode(one) ? one.data.trim() : isElementNode(one) || memberOf(one, "host"));
  return nodes.filter((one) => one && isShown(one));
}

function nodeAbove(node) {
  const parent = memberOf(node, "parentNode") ?? memberOf(node, "host");
  return memberOf(parent, "defaultView")?.frameElement ?? parent;
}

function nodeLabel(node, onlyText) {
  if (isTextNode(node)) return clipped(node.data.trim(), LONGEST_IN_TREE);
  if (!isElementNode(node)) return h("span.faint", "#shadow-root");
  const attribute = ({ name, value }) => [
    " ",
    h("i", name),
    value && `="${clipped(value, LONGEST_IN_TREE)}"`,
  ];
  const name = h("b", memberOf(node, "localName"));
  return ["<", name, attributesOf(node).map(attribute), ">", onlyText && nodeLabel(onlyText)];
}

function elementFacts(element) {
  const style = windowOf(element).getComputedStyle(element);
  const box = memberOf(element, "getBoundingClientRect")();
  const [x, y, width, height] = [box.x, box.y, box.width, box.height].map(Math.round);
  const state = ["value", "checked"]
    .map((name) => [name, memberOf(element, name)])
    .filter(([, value]) => value);
  const facts = (title, pairs) => pairs.length > 0 && [h("h4", title), definitions("dl.facts", pairs)];
  return [
    facts("Element", [
      ["tag", memberOf(element, "localName")],
      ["box", `${width} × ${height} at ${x}, ${y}`],
      ...state.map(([name, value]) => [name, String(value)]),
    ]),
    facts(
      "Attributes",
      attributesOf(element).map(({ name, value }) => [name, clipped(value, 1000)]),
    ),
    facts(
      "Computed styles",
      INSPECTED_STYLES.map((name) => [name, style.getPropertyValue(name)]),
    ),
  ];
}

export class Inspector {
  /** `screen` has been drawn. While the inspector is open, a click in the page picks an element. */
  constructor(screen) {
    this.screen = screen;
    this.root = memberOf(screen.document, "documentElement");
    this.open = new Set([this.root, memberOf(screen.document, "body")]);
    const index = () => this.rows.findIndex(({ node }) => node === this.selected);
    const keydown = listKeys(
      () => [index(), this.rows.length],
      (at) => this.select(this.rows[at].node),
      {
        ArrowRight: () => this.toggle(this.selected, true),
        ArrowLeft: () => this.closeOrLeave(),
        Enter: () => this.toggle(this.selected),
      },
    );
    this.tree = hWith("div.tree", { role: "tree", "aria-label": "DOM", tabindex: 0, keydown });
    this.facts = scroller("div.node-facts");
    this.element = hWith("section.inspector", { "aria-label": "Inspector" }, this.tree, this.facts);
    this.picker = hWith("div.picker", {
      pointermove: (event) => screen.outline("hovered", screen.elementUnder(event)),
      pointerleave: () => screen.outline("hovered"),
      click: (event) => this.reveal(screen.elementUnder(event) ?? this.root),
      wheel: (event) => this.scrollPage(event),
    });
    screen.element.append(this.picker);
    this.reveal(screen.target ?? memberOf(screen.document, "body") ?? this.root);
    openedAt(this.tree, this.rows[index()].row);
  }

  close() {
    this.element.remove();
    this.picker.remove();
    for (const kind of ["hovered", "picked"]) this.screen.outline(kind);
  }

  /** The picker covers the page, so it passes the wheel on. */
  scrollPage(event) {
    event.preventDefault();
    for (
      let node = this.screen.elementUnder(event);
      node && node !== this.screen.frame;
      node = nodeAbove(node)
    ) {
      const top = memberOf(node, "scrollTop");
      memberOf(node, "scrollBy")?.({ top: event.deltaY, left: event.deltaX, behavior: "instant" });
      if (memberOf(node, "scrollTop") !== top) return;
    }
  }

  reveal(node) {
    for (let above = node; above !== this.root;) this.open.add((above = nodeAbove(above)));
    this.draw();
    this.select(node);
  }

  toggle(node, isOpen = !this.open.has(node)) {
    this.open[isOpen ? "add" : "delete"](node);
    this.draw();
    this.select(node);
  }

  closeOrLeave() {
    if (this.tree.querySelector("[aria-selected=true][aria-expanded=true]"))
      this.toggle(this.selected, false);
    else if (this.selected !== this.root) this.select(nodeAbove(this.selected));
  }

  draw() {
    this.rows = [];
    const add = (node, level) => {
      const under = nodesUnder(node);
      const onlyText = isElementNode(node) && under.length === 1 && isTextNode(under[0]) && under[0];
      const isOpen = under.length > 0 && !onlyText ? this.open.has(node) : undefined;
      const click = ({ target }) =>
        target.matches(".twisty") || node === this.selected ? this.toggle(node) : this.select(node);
      const attributes = { role: "treeitem", "aria-level": level, style: { "--level": level }, click };
      const row = hWith("div", attributes, h("span.twisty"), nodeLabel(node, onlyText));
      if (isOpen !== undefined) row.setAttribute("aria-expanded", isOpen);
      this.rows.push({ node, row });
      if (isOpen) for (const child of under) add(child, level + 1);
    };
    add(this.root, 1);
    this.tree.replaceChildren(
      hWith(
        "div",
        { role: "none" },
        this.rows.map(({ row }) => row),
      ),
    );
  }

  select(node) {
    this.selected = node;
    // A picked element may be under a row that is drawn closed, such as an iframe's fallback text.
    const { row } = this.rows.find((one) => one.node === node) ?? this.rows[0];
    markSelected(this.tree, row);
    let element = node;
    while (!isElementNode(element)) element = nodeAbove(element);
    this.screen.outline("picked", element);
    this.facts.replaceChildren(
      h("div", isTextNode(node) && h("pre", node.data.trim()), elementFacts(element)),
    );
  }
}
