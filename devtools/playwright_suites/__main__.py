"""Runs another project's Playwright suite under Tiercel, and compares each result with Playwright's."""

import argparse
import sys
from collections import Counter
from dataclasses import replace

from devtools.peers import Unavailable
from devtools.playwright_suites import running
from devtools.playwright_suites.baseline import baseline
from devtools.playwright_suites.comparison import compare
from devtools.playwright_suites.suites import SUITES


def main() -> int:
    parser = argparse.ArgumentParser("python -m devtools.playwright_suites", description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("words", nargs="*", help="only the files whose paths contain one of these")
    parser.add_argument("--all", action="store_true", help="choose among all files, not just the selection")
    parser.add_argument("--unaided", action="store_true", help="give Tiercel's run no plugin of its own")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--baseline", action="store_true", help="only run Playwright, and retry what failed")
    mode.add_argument(
        "--under", choices=["Playwright", "Tiercel"], help="only print that driver's pytest output"
    )
    parser.add_argument("-k", help="pytest's -k, for --under")
    given = parser.parse_intermixed_args()
    suite = replace(SUITES[given.suite], aid=None) if given.unaided else SUITES[given.suite]
    files = running.selection(suite, whole=given.all)
    files = [file for file in files if any(word in file for word in given.words or [""])]
    if not files:
        parser.error("no file matches. Add --all to look beyond the selection.")
    if given.under:
        done = running.run(suite, given.under, [*files, "--tb=short", "-k", given.k or ""])
        print(done.output)
        return any(result.outcome == "failed" for result in done.results.values())
    if given.baseline:
        print(dict(Counter(result.outcome for result in baseline(suite, files, retry=True).values())))
        return 0
    comparison = compare(suite, files)
    problems = [] if given.words or given.all or given.unaided else comparison.problems()
    print(comparison.report(), *problems, sep="\n\n")
    return bool(problems)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Unavailable as error:
        sys.exit(f"Cannot run: {error}")
