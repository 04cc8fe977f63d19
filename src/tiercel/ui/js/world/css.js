// CSS selectors whose combinators cross shadow boundaries.

import { Refusal, parentOf, rootsUnder } from "./dom.js";

/** For each selector of a list, its compounds, each with the combinator before it. */
function parseSelectors(selector) {
  const list = [[]];
  let depth = 0;
  let combinator = " ";
  let open = null;
  const tokens = /\/\*.*?(?:\*\/|$)|\\[\da-f]{1,6}\s?|\\.|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|./gis;
  for (const [token] of selector.matchAll(tokens)) {
    if (token.startsWith("/*")) continue;
    if (depth === 0 && /^[\s>+~,]$/.test(token)) {
      open = null;
      if (token === ",") list.push([]);
      else if (token.trim()) combinator = token;
      continue;
    }
    if (token === "(" || token === "[") depth += 1;
    if (token === ")" || token === "]") depth -= 1;
    if (!open) list.at(-1).push((open = { combinator, compound: "", tried: new Set() }));
    open.compound += token;
    combinator = " ";
  }
  return list;
}

function matchesChain(element, chain, index, scope) {
  if (index < 0) return element === scope;
  const { combinator, compound, tried } = chain[index];
  if (compound === ":scope") return element === scope;
  if (element === scope || !element.matches(compound)) return false;
  if (index === 0 && combinator === " ") return true;
  if (tried.has(element)) return false; // or the search of a deep page would be exponential
  const step = "+~".includes(combinator) ? (one) => one.previousElementSibling : parentOf;
  for (let other = step(element); other; other = step(other)) {
    if (matchesChain(other, chain, index - 1, scope)) return true;
    if (other === scope || ">+".includes(combinator)) break;
  }
  tried.add(element);
  return false;
}

const spell = (chain) => chain.map(({ combinator, compound }) => `${combinator} ${compound}`).join(" ");

export function selectCss(scope, selector) {
  const list = parseSelectors(selector);
  try {
    document.createDocumentFragment().querySelector(selector.replace(/(^|,)\s*[>+~]/g, "$1"));
  } catch {
    const hint = /:(has-text|text|visible)|>>/.test(selector) ? ". Use .filter(), .text() or a second .find()" : "";
    throw new Refusal(`${JSON.stringify(selector)} is not a valid CSS selector${hint}`);
  }
  const beside = scope !== document && list.some((chain) => "+~".includes(chain[0].combinator));
  const roots = rootsUnder(beside ? scope.parentNode : scope);
  if (roots.length === 1 && !beside) {
    const anchored = (chain) => scope === document || chain[0].compound.startsWith(":scope");
    const spelt = list.map((chain) => (anchored(chain) ? spell(chain) : `:scope ${spell(chain)}`));
    return selector.trim() === ":scope" ? [scope] : [...scope.querySelectorAll(spelt.join(","))];
  }
  const lasts = list.map((chain) => chain.at(-1).compound).join(",");
  return roots
    .flatMap((root) => [...root.querySelectorAll(lasts)])
    .filter((element) => list.some((chain) => matchesChain(element, chain, chain.length - 1, scope)));
}
