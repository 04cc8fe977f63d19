"""The cases of which the judge was unsure, and what people decided about them.

A run only adds to `.tiercel/review.jsonl`, so it never changes its own inputs. A verdict counts as soon as
it is written there; `keep` moves it to the file that is committed.
"""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock
from msgspec import Struct, structs, to_builtins

from tiercel.core.errors import UsageError, suggest
from tiercel.core.files import shown, write_atomically
from tiercel.core.formats import check_format
from tiercel.core.validation import convert
from tiercel.evals.answers import NO, YES
from tiercel.evals.json_lines import LIMIT, append, read_lines, to_lines
from tiercel.project.evidence import STORE, open_store

FORMAT = 1
_ROOM = LIMIT // 2
"""For unsure cases. A file past the limit could not be read, and so would stop every question."""
WORDS = dict.fromkeys(("yes", "pass", "passed", "true"), YES) | dict.fromkeys(
    ("no", "fail", "failed", "false"), NO
)


class Review(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One question that the judge was unsure of, and a person's verdict on it."""

    format: int = FORMAT
    verdict: Literal["yes", "no"] | None = None
    """A person's."""
    question: str
    """Or the rubric."""
    text: str | None = None
    image: str | None = None
    """A file beside this one, named by the hash of its pixels."""
    judge: Literal["yes", "no", "unsure"] | None = None
    """What the model said, however low its confidence."""
    confidence: float | None = None
    reason: str = ""
    test: str = ""

    @property
    def id(self) -> str:
        """A hash of the question and its subject."""
        return hashlib.sha256(to_lines([self.question, self.text, self.image])).hexdigest()[:12]


class Reviews:
    """A project's pending and committed reviews."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.pending = root / STORE / "review.jsonl"
        self.kept = root / "tiercel-verdicts.jsonl"
        self._read_before: dict[Path, tuple[tuple[int, int], dict[str, Review]]] = {}

    def all(self) -> dict[str, Review]:
        """Every review, by id."""
        pending = self._read(self.pending)
        return pending | self._read(self.kept) | {id: one for id, one in pending.items() if one.verdict}

    def verdict_on(self, id: str) -> tuple[str, Path] | None:
        """A person's verdict, and the file that has it."""
        for path in (self.pending, self.kept):
            if (review := self._read(path).get(id)) and review.verdict:
                return review.verdict, path
        return None

    def picture(self, name: str) -> Path:
        """The path of a review's image."""
        kept = self.kept.with_suffix("") / name
        return kept if kept.exists() else self.pending.with_suffix("") / name

    def add(self, review: Review, png: bytes | None) -> bool:
        """List a case for review. Returns False if the file is full."""
        with self._lock():
            pending, line = self._read(self.pending), to_lines([to_builtins(review)])
            if review.id in pending:
                return True
            if pending and self.pending.stat().st_size + len(line) > _ROOM:
                return False
            if review.image and png:
                write_atomically(self.picture(review.image), png)
            append(self.pending, line)
            pending[review.id] = review
            self._read_before[self.pending] = _stamp(self.pending), pending
            return True

    def keep(self, verdicts: Mapping[str, str]) -> int:
        """Move each decided case to the committed file, and count them. `verdicts` decides more, by id."""
        with self._lock():
            known, pending = self.all(), self._read(self.pending)
            decided = {id: one for id, one in pending.items() if one.verdict}
            for id, verdict in verdicts.items():
                if id not in known:
                    raise UsageError(f'There is no case "{id}" to review. {suggest(id, known)}')
                decided[id] = structs.replace(known[id], verdict=verdict)
            if decided:
                for name in filter(None, (one.image for one in decided.values())):
                    write_atomically(self.kept.with_suffix("") / name, self.picture(name).read_bytes())
                kept = self._read(self.kept) | decided
                write_atomically(self.kept, to_lines(to_builtins(kept[id]) for id in sorted(kept)))
                rest = (to_builtins(one) for id, one in pending.items() if id not in decided)
                write_atomically(self.pending, to_lines(rest))
            return len(decided)

    def _lock(self) -> FileLock:
        return FileLock(open_store(self._root) / "review.lock", is_singleton=True)

    def _read(self, path: Path) -> dict[str, Review]:
        if not path.exists():
            return {}
        with self._lock():  # another worker may be halfway through a line
            stamp = _stamp(path)
            if path not in self._read_before or self._read_before[path][0] != stamp:
                self._read_before[path] = stamp, _reviews_in(path)
        return self._read_before[path][1]


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size


def _reviews_in(path: Path) -> dict[str, Review]:
    reviews: dict[str, Review] = {}
    name = shown(path)
    for number, data in read_lines(path):
        where = f"{name}: line {number}"
        review = _review(data, where)
        earlier = reviews.get(id := review.id, review)
        if earlier.verdict and review.verdict and earlier.verdict != review.verdict:
            raise UsageError(f"{where}: an earlier line has the other verdict on this case. Remove one.")
        reviews[id] = earlier if earlier.verdict else review
    return reviews


def _review(data: dict[str, Any], where: str) -> Review:
    check_format(data.get("format", FORMAT), FORMAT, where)
    if data.get("verdict") is not None:
        word = str(data["verdict"]).strip().lower()
        data["verdict"] = WORDS.get(word, word) or None
    review = convert(data, Review, where)
    if (review.text is None) == (review.image is None):
        raise UsageError(f'{where}: needs either "text" or "image".')
    if review.image is not None and not re.fullmatch(r"[^/\\\0]*[^/\\\0.]", review.image):
        raise UsageError(f'{where}: "image" must be a file name, with no folder.')
    return review
