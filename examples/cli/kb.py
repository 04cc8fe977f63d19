"""A small knowledge base: add notes, search them, delete them."""

import argparse
import json
import os
import sys
from urllib.parse import quote

CONFIRMATION_EXIT = 7


# A command turns its own options into a request: (method, path, body).
def add(text):
    return "POST", "/notes", {"text": text}


def search(word):
    return "GET", f"/notes?q={quote(word)}", None


def delete(id):
    return "DELETE", f"/notes/{id}", None


def build_parser():
    parser = argparse.ArgumentParser(prog="kb", description=__doc__)
    parser.add_argument("--version", action="version", version="kb 1.0.0")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(function, summary, high_risk=False):
        made = commands.add_parser(function.__name__, help=summary, description=summary)
        made.add_argument("--dry-run", action="store_true", help="show the request, and do not send it")
        if high_risk:
            made.add_argument("--yes", action="store_true", help="confirm")
        made.set_defaults(function=function)
        return made

    command(add, "store a note").add_argument("text")
    command(search, "find the notes that hold a word").add_argument("word")
    command(delete, "remove a note for good", high_risk=True).add_argument("id", type=int)
    return parser


def fail(code, kind, message):
    print(json.dumps({"error": {"type": kind, "message": message}}), file=sys.stderr)
    sys.exit(code)


def send(method, path, body):
    from urllib.error import URLError
    from urllib.request import Request, urlopen

    data = json.dumps(body).encode() if body else None
    try:
        with urlopen(Request(os.environ["KB_URL"] + path, data, method=method), timeout=10) as answer:
            return json.load(answer)
    except URLError as error:
        fail(1, "request_failed", str(error))


def main():
    options = vars(build_parser().parse_args())
    # These belong to the framework, so no command ever sees them.
    function, dry_run, confirmed = options.pop("function"), options.pop("dry_run"), options.pop("yes", True)
    method, path, body = function(**options)
    if dry_run:
        print(json.dumps({"method": method, "path": path, "body": body, "options": options}))
    elif confirmed:
        print(json.dumps(send(method, path, body)))
    else:
        fail(CONFIRMATION_EXIT, "requires_confirmation", f"{function.__name__} cannot be undone. Add --yes.")


if __name__ == "__main__":
    main()
