// The layers as a timeline, with their gates.

import { addressable, linkTo } from "./address.js";
import { counted, duration, firstLine, folded, h, hWith, isTroubled, mark, span, tag } from "./dom.js";
import { showFiles } from "./evidence.js";
import { hasSummary, layerFields } from "./fields.js";
import { listing, logListing } from "./texts.js";

const ranNow = (layer) => layer.started > 0 && !layer.cached;
const isUnexplained = (layer) =>
  isTroubled(layer) && !layer.advisory && !layer.checks.some((check) => isTroubled(check) && !check.advisory);

/** When the run began, and how long it took. */
export function extent(layers) {
  const ran = layers.filter(ranNow);
  if (!ran.length) return { began: 0, seconds: 0 };
  const began = Math.min(...ran.map((layer) => layer.started));
  return { began, seconds: Math.max(...ran.map((layer) => layer.started + layer.seconds)) - began };
}

function layerBody(layer) {
  const label = `Show its ${counted(layer.checks.length, "check")}`;
  const body = h(
    "div.stack",
    layer.reason.includes("\n") && listing(layer.reason),
    layer.notes.map((note) => h("p.note", note)),
    layer.output && logListing(layer.output, layer.reason),
    !hasSummary(layer.extra) && layerFields(layer.extra, layer),
    showFiles(layer.files),
    layer.checks.length > 0 && h("p", linkTo("a.link", { in: layer.name }, label)),
  );
  return body.children.length ? body : h("p.note", layer.reason || "No further details.");
}

export function layerRow(layer, { began, seconds }) {
  const { needs, gates, partial } = layer.extra;
  const place = { left: span((layer.started - began) / seconds), width: span(layer.seconds / seconds) };
  const summary = [
    mark(layer.verdict),
    h(
      "span.title",
      h("span.name", layer.name),
      Array.isArray(needs) && needs.length > 0 && h("span.faint", `after ${needs.join(", ")}`),
    ),
    h(
      "span.reason",
      // Without the word, "unit failed" would read as this layer's own result.
      h("span", layer.verdict === "skipped" && "skipped: ", firstLine(layer.reason)),
      Object.entries(gates ?? {}).map(([gate, isOpen]) =>
        tag(`gate ${gate} ${isOpen ? "open" : "closed"}`, isOpen ? "passed" : "unproven"),
      ),
      layer.advisory && tag("advisory"),
      partial === true && tag("partial", "unproven"),
      layer.notes.length > 0 && tag(counted(layer.notes.length, "note")),
    ),
    h("span.track", ranNow(layer) && seconds > 0 && hWith("span", { style: place })),
    h("span.time", layer.cached ? "cached" : layer.seconds ? duration(layer.seconds) : ""),
  ];
  const open = isUnexplained(layer) && Boolean(layer.output);
  const row = folded(`layer.${layer.verdict}`, summary, () => layerBody(layer), open);
  return addressable(row, { layer: layer.name });
}

export const leftOutRow = (name) =>
  h("div.left-out.not-run", h("span.mark"), h("span.title.name", name), h("span.reason", "not run"));
