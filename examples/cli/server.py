"""The knowledge base's server. It keeps notes in memory, and indexes each a little after it arrives."""

import json
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qs, urlsplit

INDEXING_SECONDS = 0.2
notes = {}
numbers = count(1)


class Handler(BaseHTTPRequestHandler):
    def answer(self, status, data):
        body = json.dumps(data).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        word = parse_qs(urlsplit(self.path).query).get("q", [""])[0]
        indexed = [note for note, since in list(notes.values()) if time.time() >= since]
        self.answer(200, [note for note in indexed if word in note["text"]])

    def do_POST(self):
        note = {"id": next(numbers), **json.loads(self.rfile.read(int(self.headers["Content-Length"])))}
        notes[str(note["id"])] = note, time.time() + INDEXING_SECONDS
        self.answer(201, note)

    def do_DELETE(self):
        number = self.path.rpartition("/")[2]
        if notes.pop(number, None):
            self.answer(200, {"deleted": int(number)})
        else:
            self.answer(404, {})


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
