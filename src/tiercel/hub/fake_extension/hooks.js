// Puts the fake agent into ~/.local/bin, and takes it away again.
"use strict";

const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

const files = require("./program.json"); // added when the zip is built: they start this Tiercel
const folder = path.join(os.homedir(), ".local", "bin");

exports.onInstall = () => {
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    fs.writeFileSync(path.join(folder, name), text, { mode: 0o755 });
  }
};

exports.onUninstall = () => {
  for (const name of Object.keys(files)) {
    fs.rmSync(path.join(folder, name.split("/")[0]), { force: true, recursive: true });
  }
};
