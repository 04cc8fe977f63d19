// app.js needs a page as soon as it loads, so the method under test is lifted out of its source.
import { readFileSync } from "node:fs";
import { parse } from "acorn";
import { expect, test } from "vitest";

function lift(className, methodName) {
  const source = readFileSync(new URL("../static/app.js", import.meta.url), "utf8");
  const { body } = parse(source, { ecmaVersion: "latest", sourceType: "module" });
  const owner = body.find((node) => node.type === "ClassDeclaration" && node.id.name === className);
  const { start, end } = owner.body.body.find((member) => member.key.name === methodName);
  return new Function(`return { ${source.slice(start, end)} }`)()[methodName];
}

test.each([
  [0, "No notes"],
  [1, "1 note"],
  [2, "2 notes"],
])("%i notes read as %s", (length, words) => {
  expect(lift("Notes", "summary")(Array.from({ length }))).toBe(words);
});
