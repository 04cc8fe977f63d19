// CSS selectors whose combinators cross shadow boundaries, with pseudo-classes for text and visibility.

import { Refusal, isVisible, parentOf, rootsUnder, selectAll, slottedInto } from "./dom.js";
import { hasTextRun, hasText, hasTextItself, matcher } from "./texts.js";

const CSS_STRING = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/gs;
const CSS_TOKEN = new RegExp(String.raw`/\*.*?(?:\*/|$)|\\[\da-f]{1,6}\s?|\\.|${CSS_STRING.source}|::?[\w-]+\(?|.`, "gis");
const PSEUDO_ELEMENT = /^(::|:(before|after|first-line|first-letter)$)/i;
const nestingOf = (token) => (/^(:.*\(|[([])$/.test(token) ? 1 : /^[)\]]$/.test(token) ? -1 : 0);

const unescapeCss = (text) =>
  text.replace(/\\(?:([\da-f]{1,6})\s?|(.))/gis, (_, code, plain) => plain ?? String.fromCodePoint(parseInt(code, 16)));

/** The quoted arguments of a pseudo-class, of which there may be `most`. */
function cssStrings(text, most) {
  const strings = text.match(CSS_STRING) ?? [];
  const between = text.replace(CSS_STRING, '"').replace(/\s/g, "");
  if (!/^"(,")?$/.test(between) || strings.length > most) throw new SyntaxError("put its text in quotes");
  return strings.map((one) => unescapeCss(one.slice(1, -1)));
}

function textTest(has, match) {
  const [matches, matchesAsWritten] = [matcher(match), matcher(match, true)];
  return { test: (element, pass) => has(element, pass.asWritten ? matchesAsWritten : matches, pass.texts) };
}

/** As in CSS, the ancestors that its argument names may be outside the scope. */
function listTest(text, wanted) {
  const list = parseCss(text);
  const test = (element, pass) => list.some((chain) => endsChain(element, chain, { ...pass, edge: null })) === wanted;
  return { test, native: list.isNative && list.every((chain) => chain[0].combinator === " ") };
}

/** Each takes the text of its argument. `native` says that the browser would do the same without shadow roots. */
const PSEUDO_CLASSES = {
  ":visible": () => ({ test: (element) => isVisible(element) }),
  ":scope": () => ({ test: (element, { scope }) => element === (scope === document ? document.documentElement : scope) }),
  ":has-text(": (text) => textTest(hasText, { text: cssStrings(text, 1)[0] }),
  ":text(": (text) => textTest(hasTextItself, { text: cssStrings(text, 1)[0] }),
  ":text-is(": (text) => textTest(hasTextRun, { text: cssStrings(text, 1)[0], exact: true }),
  ":text-matches("(text) {
    const [pattern, flags] = cssStrings(text, 2);
    return textTest(hasTextItself, { pattern, flags });
  },
  ":is(": (text) => listTest(text, true),
  ":where(": (text) => listTest(text, true),
  ":not(": (text) => listTest(text, false),
  ":has("(text) {
    const list = parseCss(text);
    const test = (element, pass) => selectParsed(list, element, pass).length > 0;
    return { test, native: list.isNative && !/:has\(/i.test(text) };
  },
  ":nth-match("(text) {
    const [, selector, place] = /^(.*),\s*0*([1-9]\d*)\s*$/s.exec(text) ?? [];
    if (!place) throw new SyntaxError("end :nth-match() with a position that counts from 1");
    const list = parseCss(selector);
    const find = (pass) => selectParsed(list, pass.scope, pass)[place - 1];
    return { test: (element, pass) => element === remembered(pass.results, list, () => find(pass)) };
  },
};

function remembered(map, key, make) {
  if (!map.has(key)) map.set(key, make());
  return map.get(key);
}

/** The tokens up to the parenthesis that closes the one just read. */
function cssArgument(tokens) {
  let [text, depth] = ["", 1];
  for (let next = tokens.next(); !next.done; next = tokens.next()) {
    depth += nestingOf(next.value[0]);
    if (!depth) return text;
    text += next.value[0];
  }
  throw new SyntaxError("close its parenthesis");
}

/**
 * For each selector of a list, its compounds. Each has the combinator before it, its `whole` text, the `plain`
 * part of that for the browser to match, and `tests` for the rest.
 */
function parseCss(selector) {
  const list = Object.assign([[]], { isNative: true });
  const tokens = selector.matchAll(CSS_TOKEN);
  let [depth, combinator, open, checked] = [0, " ", null, ""];
  for (const [token] of tokens) {
    const ours = depth === 0 && token[0] === ":" && PSEUDO_CLASSES[token.toLowerCase()];
    checked += ours ? ":root" : token;
    if (token.startsWith("/*")) continue;
    if (PSEUDO_ELEMENT.test(token)) throw new SyntaxError("a pseudo-element is not an element");
    if (depth === 0 && /^[\s>+~,]$/.test(token)) {
      open = null;
      if (token === ",") list.push([]);
      else if (token.trim()) combinator = token;
      continue;
    }
    if (!open) list.at(-1).push((open = { combinator, whole: "", plain: "", tests: [] }));
    combinator = " ";
    open.whole += token;
    if (ours) {
      const argument = token.endsWith("(") ? cssArgument(tokens) : "";
      const { test, native } = ours(argument);
      if (token.endsWith("(")) open.whole += `${argument})`;
      open.tests.push(test);
      open.isScope ||= token === ":scope";
      list.isNative &&= Boolean(native);
    } else {
      open.plain += token;
      depth += nestingOf(token);
    }
  }
  document.createDocumentFragment().querySelector(checked.replace(/(^|,)\s*[>+~]/g, "$1"));
  return list;
}

function matchesChain(element, chain, index, pass) {
  const { scope } = pass;
  if (index < 0) return element === scope || (scope === document && element === document.documentElement);
  const { combinator, plain, tests, isScope } = chain[index];
  if ((element === pass.edge && !isScope) || (plain && !element.matches(plain))) return false;
  const tried = remembered(pass.results, chain[index], () => new Set());
  if (tried.has(element)) return false; // or the search of a deep page would be exponential
  const isPlaced = (index === 0 && combinator === " ") || followsInChain(element, chain, index, pass);
  if (isPlaced && tests.every((test) => test(element, pass))) return true;
  tried.add(element);
  return false;
}

function followsInChain(element, chain, index, pass) {
  const { combinator } = chain[index];
  const step = "+~".includes(combinator) ? (one) => one.previousElementSibling : parentOf;
  for (let other = step(element); other; other = step(other)) {
    if (matchesChain(other, chain, index - 1, pass)) return true;
    if (other === pass.edge || ">+".includes(combinator)) break;
  }
  return false;
}

const endsChain = (element, chain, pass) => matchesChain(element, chain, chain.length - 1, pass);

/** Whether it goes from the scope to a sibling, and so looks outside the scope. */
const goesBeside = (chain) => /[+~]/.test(chain[chain[0].isScope ? 1 : 0]?.combinator);

function selectParsed(list, scope, { texts, asWritten }) {
  const pass = { scope, edge: scope, texts, asWritten, results: new Map() };
  const outside = scope !== document && list.some(goesBeside) && scope.parentNode;
  if (list.isNative && !outside && rootsUnder(scope).length === 1 && !slottedInto(scope).length) {
    const spelt = list.map((chain) => chain.map(({ combinator, whole }) => `${combinator} ${whole}`).join(" "));
    const isAnchored = (text) => scope === document && text[0] === " ";
    return [...scope.querySelectorAll(spelt.map((text) => (isAnchored(text) ? text : `:scope ${text}`)).join(","))];
  }
  const lasts = list.map((chain) => chain.at(-1).plain || "*").join(",");
  const own = scope !== document && list.some((chain) => chain.at(-1).isScope) ? [scope] : [];
  const within = outside && new Set(selectAll(scope, lasts));
  const reaches = (chain, element) => !within || element === scope || within.has(element) || goesBeside(chain);
  return [...new Set([...own, ...selectAll(outside || scope, lasts)])].filter((element) =>
    list.some((chain) => reaches(chain, element) && endsChain(element, chain, pass)),
  );
}

const parsedCss = new Map();

export function selectCss(scope, selector, asWritten) {
  if (parsedCss.size > 1000) parsedCss.clear();
  let list;
  try {
    list = remembered(parsedCss, selector, () => parseCss(selector));
  } catch (error) {
    if (error instanceof Refusal) throw error;
    const hint = error instanceof SyntaxError ? `: ${error.message}` : "";
    throw new Refusal(`${JSON.stringify(selector)} is not a valid CSS selector${hint}`);
  }
  return selectParsed(list, scope, { texts: new Map(), asWritten });
}
