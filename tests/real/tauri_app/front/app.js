const { invoke } = window.__TAURI__.core;

/** The app's own commands are written in Python, behind this one command of pytauri's. */
const own = (name, args = {}) =>
  invoke("plugin:pytauri|pyfunc", new TextEncoder().encode(JSON.stringify(args)), { headers: { pyfunc: name } });

/** Keeps the outcome of a promise that the test does not await. */
const keep = (promise) => {
  window.outcome = undefined;
  promise.then((value) => (window.outcome = { value }), (error) => (window.outcome = { error }));
};

const version = invoke("plugin:app|version").catch((error) => `No version: ${error}`);

addEventListener("DOMContentLoaded", async () => {
  const heading = document.querySelector("h1");
  document.title = location.search ? "Second" : "Main";
  document.querySelector("button").onclick = async () => {
    heading.textContent = await own("greet", { name: document.querySelector("input").value });
  };
  heading.textContent = await version;
});
