// Makes the body of a response, or of a WebSocket frame, readable. It never builds HTML.

const ENTITIES = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", nbsp: " " };
const DEEPEST_INDENT = 20;

/** By its tokens: parsing would round a long number, hide a repeated key, and fail on a shortened body. */
function indentedJson(text) {
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(Math.max(0, Math.min(depth, DEEPEST_INDENT)))}`;
  return text.replace(/"(?:[^"\\]|\\.)*"?|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (token) => {
    if (token === "{" || token === "[") depth++;
    if (token === "}" || token === "]") depth--;
    if ("{[,".includes(token)) return token + newLine();
    if ("}]".includes(token)) return newLine() + token;
    return token === ":" ? ": " : token.trim() && token.replace(/(\\u[\da-f]{4})+|\\./gi, unescaped);
  });
}

const unescaped = (escape) =>
  escape.length > 2 ? JSON.stringify(JSON.parse(`"${escape}"`)).slice(1, -1) : escape;

function character(entity, name) {
  const code = name[0] === "#" ? Number(name.replace("#", "0")) : NaN;
  if (code <= 0x10ffff) return String.fromCodePoint(code);
  return Object.hasOwn(ENTITIES, name) ? ENTITIES[name] : entity;
}

function textOfHtml(html) {
  const text = html
    .replace(/<!--[^]*?(-->|$)|<(script|style|svg)\b[^]*?(<\/\2\s*>|$)/gi, "")
    .replace(/<\/?(br|p|div|h\d|li|tr|pre|title|hr|section|header|footer|dt)\b[^>]*(>|$)/gi, "\n")
    .replace(/<\/(td|th)>/gi, " ")
    .replace(/<[!/a-z][^>]*(>|$)/gi, "")
    .replace(/&(#?\w+);/g, character);
  const lines = text.split("\n").map((line) => line.trim());
  // A page's title and its heading often say the same.
  return lines
    .filter(Boolean)
    .filter((line, index, all) => line !== all[index - 1])
    .join("\n");
}

export const isHtmlBody = (body) =>
  /^\s*<(!doctype html|!--|html|head|body|title|h1|div|p|pre)\b/i.test(body);

export function readableBody(body) {
  if (/^\s*(\{\s*"|\[\s*[{["])/.test(body)) return indentedJson(body);
  return (isHtmlBody(body) && textOfHtml(body)) || body;
}
