// Puts the fake agent into ~/.local/bin, and takes it away again.
"use strict";

const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

const windows = process.platform === "win32";
const program = path.join(os.homedir(), ".local", "bin", `tiercel-fake-agent${windows ? ".cmd" : ""}`);

exports.onInstall = () => {
  const command = require("./command.json"); // added when the zip is built: how to start this Tiercel
  const text = windows
    ? `@${command.map((word) => `"${word}"`).join(" ")} %*\r\n`
    : `#!/bin/sh\nexec ${command.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(" ")} "$@"\n`;
  fs.mkdirSync(path.dirname(program), { recursive: true });
  fs.writeFileSync(program, text, { mode: 0o755 });
};

exports.onUninstall = () => fs.rmSync(program, { force: true });
