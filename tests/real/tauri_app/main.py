"""A Tauri app for tests: python main.py [CHANGES], where CHANGES is JSON to merge into tauri.conf.json."""

import json
import os
import sys
from pathlib import Path

from pytauri_plugins import dialog, fs
from pytauri_wheel.lib import builder_factory, context_factory

saved = []


def handle(invoke):
    resolver = invoke.bind_to({"body": None, "app_handle": None})
    body, app = json.loads(resolver.arguments["body"]), resolver.arguments["app_handle"]

    def answer(value):
        resolver.resolve(json.dumps(value))

    match invoke.command:
        case "greet":
            answer(f"Hello, {body['name']}")
        case "save":
            saved.append(body)
            answer(len(saved))
        case "saved":
            answer(saved)
        case "bytes":
            resolver.resolve(bytes([0, 255]))
        case "ask_natively":
            buttons = getattr(dialog.MessageDialogButtons, body["buttons"])(*body.get("labels", ()))
            dialog.DialogExt.message(app, "Sure?").show(answer, title="From Rust", buttons=buttons)
        case "pick_natively":
            dialog.DialogExt.file(app).pick_file(lambda path: answer(path and str(path)), set_title="Pick")
        case "quit":
            os._exit(3)
        case name:
            resolver.reject(f"{name} failed")


context = context_factory(Path(__file__).parent, tauri_config=json.loads([*sys.argv, "{}"][1]))
app = builder_factory().build(context, invoke_handler=handle, plugins=[dialog.init(), fs.init()])
sys.exit(app.run_return())
