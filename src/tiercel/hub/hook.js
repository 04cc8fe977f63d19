// Runs one lifecycle script as the app does. Usage: node hook.js SCRIPT HOOK CONTEXT_JSON
"use strict";

async function main() {
  const [script, hook, context] = process.argv.slice(2);
  const loaded = require(script);
  const run = [loaded?.default, loaded?.[hook], loaded].find((one) => typeof one === "function");
  if (!run) {
    throw `The script exports no function. It must export one as default, as ${hook}, or as the module.`;
  }
  await run(JSON.parse(context));
}

process.once("beforeExit", () => {
  console.error("The hook's promise never settled.");
  process.exitCode = 1;
});

main().then(
  () => process.exit(0),
  (error) => {
    console.error(error);
    process.exit(1);
  },
);
