"""Compares two folders of exchanges with DeepDiff or jsondiff, as their users would. See parity.py."""

import json
import os
import sys
import time

NOISE = {"id", "created", "created_at", "tool_call_id", "call_id", "item_id"}


def load(path):
    with open(path, "rb") as file:
        exchange = json.load(file)
    text = exchange.pop("response_text")
    if "event-stream" in exchange["content_type"]:
        exchange["response"] = [
            json.loads(line[6:]) for line in text.split("\n") if line.startswith("data: {")
        ]
    else:
        exchange["response"] = json.loads(text)
    return exchange


def with_deepdiff():
    from deepdiff import DeepDiff

    noise = [rf"\['({'|'.join(NOISE)})'\]$"]
    return lambda old, new: bool(DeepDiff(old, new, exclude_regex_paths=noise))


def with_jsondiff():
    from jsondiff import diff

    def matters(change):  # it has no patterns for paths, so the noise is taken out of its result
        if not isinstance(change, dict):
            return True
        return any(key not in NOISE and matters(inner) for key, inner in change.items())

    return lambda old, new: matters(diff(old, new))


def main(peer, old, new):
    differ = {"DeepDiff": with_deepdiff, "jsondiff": with_jsondiff}[peer]()
    start = time.perf_counter()
    found = sum(differ(load(f"{old}/{name}"), load(f"{new}/{name}")) for name in sorted(os.listdir(old)))
    print(json.dumps({"different": found, "seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main(*sys.argv[1:])
