// Indents the JSON of a response or a WebSocket frame. A trace has an HTML error page as text already.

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

export const readableBody = (body) => (/^\s*(\{\s*"|\[\s*[{["])/.test(body) ? indentedJson(body) : body);
