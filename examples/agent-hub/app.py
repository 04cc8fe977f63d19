"""A chat app whose backends come from a marketplace. Usage: app.py INDEX FOLDER PORT"""

import json
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tiercel.core.errors import TiercelError
from tiercel.hub.installer import Installer


class Handler(SimpleHTTPRequestHandler):
    def __init__(self, installer, *arguments):
        self.installer = installer
        super().__init__(*arguments, directory=Path(__file__).with_name("static"))

    def do_GET(self):
        if self.path == "/api/state":
            self.answer(200, self.state())
        else:
            super().do_GET()

    def do_POST(self):
        # Another site's page cannot send this type without asking first, so it cannot install anything.
        if self.headers["Content-Type"] != "application/json":
            return self.answer(415, {"error": "Send JSON."})
        try:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if self.path == "/api/install":
                self.installer.install(request["name"])
                return self.answer(200, self.state())
            with self.installer.connect(request["backend"]) as agent:
                return self.answer(200, {"text": agent.prompt(request["text"]).text})
        except (TiercelError, AssertionError, LookupError, ValueError) as error:
            return self.answer(400, {"error": str(error)})

    def state(self):
        cards = [
            {
                "name": name,
                "title": listing.display_name,
                "description": listing.description,
                "state": (status := self.installer.status(name)).state,
                "error": status.error,
            }
            for name, listing in self.installer.listings.items()
        ]
        backends = [{"id": backend.id, "name": backend.name} for backend in self.installer.backends.values()]
        return {"cards": cards, "backends": backends}

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


if __name__ == "__main__":
    index, folder, port = sys.argv[1:]
    with Installer(index, folder, run_code=True) as installer:
        ThreadingHTTPServer(("127.0.0.1", int(port)), partial(Handler, installer)).serve_forever()
