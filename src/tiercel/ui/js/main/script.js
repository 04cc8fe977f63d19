// Runs a test's script in the page's own world. It holds on to the built-ins, which the page may replace.

import { HANDLE_GONE, keptValues, shareNodes } from "../kept.js";

const { eval: evaluate, Array: { isArray }, Object: { keys, is, getPrototypeOf }, Reflect: { apply }, JSON: { parse } } = globalThis;
const { Date: RealDate, Error: RealError, Map: RealMap, Node: RealNode, Set: RealSet, SyntaxError: RealSyntaxError } = globalThis;
const AsyncFunction = getPrototypeOf(async () => {}).constructor;
const tag = (type, value) => ({ __proto__: null, $tiercel: type, value });

const DEEPEST = 100; // the protocol drops a message that is much deeper
const MOST_VALUES = 10_000_000;
const VALUES_FOR_AN_OBJECT = 10;

/** An app's own objects point at each other, so that a copy of one may have no end. */
function tooMuch(how) {
  return new RealError(`The value is ${how}. Give only the part that the test needs, or nothing, with void.`);
}

/** Data that the protocol can carry, with a tag on what JSON cannot express. */
export const pack = (value) => packValue(value, null, { values: MOST_VALUES });

function packValue(value, trail, left) {
  left.values -= typeof value === "object" && value ? VALUES_FOR_AN_OBJECT : 1;
  if (left.values < 0) throw tooMuch("larger than the limit of 1,000,000 objects or 10,000,000 plain values");
  switch (typeof value) {
    case "number":
      return value - value === 0 && !is(value, -0) ? value : tag("number", is(value, -0) ? "-0" : `${value}`);
    case "bigint":
      return tag("bigint", `${value}`);
    case "string":
    case "boolean":
      return value;
    case "object":
      return value === null ? null : packObject(value, trail, left);
    default:
      return null;
  }
}

function packObject(value, trail, left) {
  for (let link = trail; link; link = link.trail) if (link.value === value) return "[circular]";
  if (value instanceof RealDate) return tag("date", pack(+value));
  if (value instanceof RealError) return `${value.stack ?? value}`;
  if (value instanceof RegExp) return `${value}`;
  if (value.window === value) return "<window>";
  if (value instanceof RealNode || (!(value instanceof Object) && isAnyNode(value))) return nodeTag(value);
  if (!left.places) return packMembers(value, trail, left);
  if (!left.places.has(value)) left.places.set(value, left.places.size);
  return tag("place", left.places.get(value));
}

/** Each object once, in a flat table. So objects may point at each other, to any depth. */
function packGraph(value) {
  const [left, table] = [{ values: MOST_VALUES, places: new RealMap() }, []];
  const root = packValue(value, null, left);
  left.places.forEach((place, object) => (table[place] = packMembers(object, null, left)));
  return tag("graph", [root, table]);
}

function packMembers(value, trail, left) {
  const here = { value, trail, depth: (trail?.depth ?? 0) + 1 };
  if (here.depth > DEEPEST) throw tooMuch(`nested deeper than the limit of ${DEEPEST} levels`);
  const listed = value instanceof RealSet || value instanceof NodeList || value instanceof HTMLCollection;
  if (isArray(value) || listed || (ArrayBuffer.isView(value) && "length" in value)) {
    const [items, list] = [listed ? [...value] : value, []];
    for (let index = 0; index < items.length; index++) list[index] = packValue(items[index], here, left);
    return list;
  }
  const record = { __proto__: null };
  if (value instanceof RealMap) {
    value.forEach((item, key) => (record[key] = packValue(item, here, left)));
    return record;
  }
  const names = keys(value);
  if (!names.length && typeof value.toJSON === "function") return packValue(value.toJSON(), here, left);
  for (let index = 0; index < names.length; index++) {
    let member;
    try {
      member = value[names[index]];
    } catch (error) {
      if (left.places) continue; // a graph reaches getters that the script never meant to read
      throw error;
    }
    record[names[index]] = packValue(member, here, left);
  }
  return record;
}

export const unpackText = (text) => unpack(parse(text));

function unpack(value) {
  if (typeof value !== "object" || value === null) return value;
  if (value.$tiercel === "number") return +value.value;
  if (value.$tiercel === "bigint") return BigInt(value.value);
  if (value.$tiercel === "date") return new RealDate(value.value);
  if (value.$tiercel === "kept") {
    if (!keptValues.has(value.value)) throw new RealError(HANDLE_GONE);
    return keptValues.get(value.value);
  }
  const names = keys(value);
  for (let index = 0; index < names.length; index++) value[names[index]] = unpack(value[names[index]]);
  return value;
}

function parses(attempt) {
  try {
    attempt();
  } catch (error) {
    return !(error instanceof RealSyntaxError);
  }
  return true;
}

/** Chosen by parsing alone, so that nothing runs twice. */
function asScript(source) {
  if (parses(() => AsyncFunction(`return (${source}\n)`))) {
    return /\bawait\b/.test(source) ? `(async () => (${source}\n))()` : `(${source}\n)`;
  }
  return parses(() => evaluate(`"use strict"; throw 0; ${source}`)) ? source : `(async () => {${source}\n})()`;
}

const nodeTag = (node) => `<${Reflect.get(RealNode.prototype, "nodeName", node).toLowerCase()}>`;

/** Unlike `instanceof`, this knows another frame's nodes. */
function isAnyNode(value) {
  try {
    return apply(RealNode.prototype.isSameNode, value, [value]);
  } catch {
    return false;
  }
}

/** Keep a value for a handle, and describe it. */
export function keep(id, value) {
  const isNode = isAnyNode(value);
  keptValues.set(`${id}.0`, value);
  if (isNode) shareNodes(id, [value]);
  const shown = isNode ? nodeTag(value) : Object(value) !== value ? String(value) : getPrototypeOf(value)?.constructor?.name;
  return { isNode, shown: shown ?? "Object", truthy: !!value };
}

/** `form` is 0 for a tree, -1 for a graph, or the id of a handle. */
function finish(value, form) {
  const end = (result) => (form > 0 ? keep(form, result) : form ? packGraph(result) : pack(result));
  return typeof value?.then === "function" ? (async () => end(await value))() : end(value);
}

/** A script's result: a function is called first, and the value is packed or kept. */
export function conclude(result, values, form, element) {
  if (typeof result !== "function") return finish(result, form);
  return finish(apply(result, undefined, element ? [element, ...unpackText(values)] : unpackText(values)), form);
}

/** `plain` says that the source has no word that needs `asScript`. `element` is a locator's. */
export function runScript(source, plain, values, form, element) {
  const call = (result) => conclude(result, values, form, element);
  const result = evaluate(plain ? source : asScript(source));
  return typeof result?.then === "function" ? (async () => call(await result))() : call(result);
}
