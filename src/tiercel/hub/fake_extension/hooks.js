// Puts the fake agent into ~/.local/bin, and takes it away again.
"use strict";

const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

const [name, text] = require("./program.json"); // added when the zip is built: it starts this Tiercel
const program = path.join(os.homedir(), ".local", "bin", name);

exports.onInstall = () => {
  fs.mkdirSync(path.dirname(program), { recursive: true });
  fs.writeFileSync(program, text, { mode: 0o755 });
};

exports.onUninstall = () => fs.rmSync(program, { force: true });
