// A real hook would install a real agent. This one puts Tiercel's fake on PATH, as "echo-agent".
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

module.exports = () => {
  const folder = path.join(os.homedir(), ".local", "bin");
  const [name, text] =
    process.platform === "win32"
      ? ["echo-agent.cmd", "@tiercel acp fake %*\r\n"]
      : ["echo-agent", '#!/bin/sh\nexec tiercel acp fake "$@"\n'];
  fs.mkdirSync(folder, { recursive: true });
  fs.writeFileSync(path.join(folder, name), text, { mode: 0o755 });
};
