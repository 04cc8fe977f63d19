"""Writes hubs by hand, without Tiercel's own builder."""

import base64
import hashlib
import io
import json
import zipfile

INSTALL = """
const fs = require("fs"), path = require("path");
module.exports = async ({ extensionName }) => {
  const program = path.join(process.env.HOME, ".local/bin", `${extensionName}-agent`);
  fs.writeFileSync(program, '#!/bin/sh\\nexec tiercel acp fake "$@"\\n', { mode: 0o755 });
  fs.writeFileSync(`${program}.cmd`, "@tiercel acp fake %*");
};
"""


def manifest(name, *, args=(), **changes):
    adapter = {"id": name, "name": name, "cliCommand": f"{name}-agent", "acpArgs": args}
    return {
        "name": name,
        "displayName": name.title(),
        "version": "1.0.0",
        "lifecycle": {"onInstall": "install.js"},
        "contributes": {"acpAdapters": [adapter]},
    } | changes


def files_of(name, *, script=INSTALL, **changes):
    return {"aion-extension.json": json.dumps(manifest(name, **changes)), "install.js": script}


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def entry(name):
    """With its name as given: on Windows, zipfile would turn a backslash into "/"."""
    info = zipfile.ZipInfo()
    info.filename = name
    return info


def link(name):
    info = zipfile.ZipInfo(name)
    info.external_attr = 0o120777 << 16
    return info


class LocalHub:
    def __init__(self, folder):
        self.folder, self.entries = folder, {}
        self.index = folder / "index.json"
        folder.mkdir(exist_ok=True)

    def add(self, name, files=None, *, integrity=None, adapters=None, **changes):
        data = files if isinstance(files, bytes) else zipped(files or files_of(name, **changes))
        (self.folder / f"{name}.zip").write_bytes(data)
        integrity = integrity or f"sha512-{base64.b64encode(hashlib.sha512(data).digest()).decode()}"
        self.entries[name] = {
            "name": name,
            "version": changes.get("version", "1.0.0"),
            "contributes": {"acpAdapters": [name] if adapters is None else adapters},
            "dist": {"tarball": f"{name}.zip", "integrity": integrity, "unpackedSize": len(data)},
        }
        self.index.write_text(json.dumps({"schemaVersion": 1, "extensions": self.entries}))
