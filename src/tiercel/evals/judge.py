"""Asks the model that `[judge]` names, and no other."""

import hashlib
import os
import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from msgspec import structs

from tiercel.config import Config
from tiercel.config.judge import Judge as Settings
from tiercel.core import secrets
from tiercel.core.errors import Unproven, UsageError
from tiercel.core.files import shown
from tiercel.core.http import client
from tiercel.core.verdicts import Check, Verdict
from tiercel.core.waiting import parse_duration
from tiercel.evals import answers, subjects
from tiercel.evals.answers import UNSURE, Answer, Prompt
from tiercel.evals.reviews import Review, Reviews
from tiercel.project import journal
from tiercel.project.evidence import Evidence
from tiercel.shell.placeholders import Values, fill

if TYPE_CHECKING:
    from tiercel.evals.endpoints import Endpoint, Ollama


class Judge:
    """The judge model. Its methods raise `Unproven` when the model gives no answer. No answer is cached."""

    def __init__(self, config: Config, values: Callable[[], Values]) -> None:
        self._settings, self._values = config.judge, values
        self._endpoint: Endpoint | Ollama | None = None
        self._clients = ExitStack()
        self.reviews = Reviews(config.root)

    def sees(self, image: Any, question: str, evidence: Evidence, test: str = "") -> Answer:
        """Ask a yes-or-no question about an image, which is saved as evidence."""
        question = _stated(question, "question")
        picture = subjects.as_picture(image)
        png = subjects.to_png(picture)
        evidence.write_bytes("judged.png", png)
        if why := subjects.why_unfit(picture):
            return Answer(UNSURE, why, by="pixels")
        name = f"{hashlib.sha256(repr(picture.size).encode() + picture.tobytes()).hexdigest()[:16]}.png"
        review = Review(question=question, image=name, test=secrets.mask_name(test))
        answer = self._decide(review, answers.about_picture(png, question))
        return structs.replace(answer, warnings=answers.weak_spots(question))

    def grade(self, text: str, rubric: str, test: str = "") -> Answer:
        """Ask whether a text meets a rubric. `text` comes from `subjects.as_text`, which masks it."""
        rubric = _stated(rubric, "rubric")
        if text.strip() in ("", "[]", "{}"):  # nothing breaks a rubric such as "It is never rude"
            return Answer(UNSURE, "The text is empty, so the model was not asked.", by="text")
        review = Review(question=rubric, text=text, test=secrets.mask_name(test))
        return self._decide(review, answers.about_text(text, rubric))

    def choose(self, description: str, candidates: Sequence[str]) -> int | None:
        """The index of the candidate that fits the description.

        None if there is none, or the model is unsure.
        """
        prompt = answers.about_candidates(
            secrets.mask_stored(description), secrets.mask_data(candidates, secrets.mask_stored)
        )
        said = self._ask(prompt)
        return int(said.answer) - 1 if said.answer != answers.NONE and self._is_sure(said) else None

    def second_opinion(self, review: Review) -> Answer:
        """What the model says today of a case that a person has decided."""
        if review.image:
            png = subjects.to_png(subjects.as_picture(self.reviews.picture(review.image)))
            prompt = answers.about_picture(png, review.question)
        else:
            prompt = answers.about_text(secrets.mask_stored(review.text or ""), review.question)
        return self._doubted(self._ask(prompt))

    def close(self) -> None:
        """Close the connection to the model."""
        self._clients.close()

    def _decide(self, review: Review, prompt: Prompt) -> Answer:
        if decided := self.reviews.verdict_on(review.id):
            verdict, path = decided
            if path == self.reviews.pending:  # that file is no input of any layer
                journal.note_live()
            return Answer(verdict, f"A person decided this, in {shown(path)}.", by="person")
        said = self._ask(prompt)
        answer = self._doubted(said)
        if answer == UNSURE:
            review = structs.replace(
                review, judge=said.answer, confidence=said.confidence, reason=said.reason
            )
            listed = self.reviews.add(review, prompt.png)
            hint = f'To decide it, run "tiercel evals review {review.id} yes" or "... no".'
            hint = hint if listed else f"It is not listed for review: {shown(self.reviews.pending)} is full."
            return structs.replace(answer, reason=f"{answer.reason} {hint}".lstrip())
        return answer

    def _is_sure(self, said: Answer) -> bool:
        return said.confidence is None or said.confidence >= self._named().min_confidence

    def _doubted(self, said: Answer) -> Answer:
        if said == UNSURE or self._is_sure(said):
            return said
        return structs.replace(
            said, answer=UNSURE, reason=f"It leans to {said.answer}. {said.reason}".rstrip()
        )

    def _named(self) -> Settings:
        if self._settings is None:
            raise Unproven("There is no judge. Add a [judge] table to tiercel.toml, with its url and model.")
        return self._settings

    def _ask(self, prompt: Prompt) -> Answer:
        settings = self._named()
        if not settings.url.startswith("{mock_llm.url}"):
            journal.note_live()
        try:
            self._endpoint = self._endpoint or self._connect(settings)
            return answers.read_reply(self._endpoint.ask(prompt), prompt.choices)
        except Unproven as error:
            why = str(error).removesuffix(".")
            raise Unproven(secrets.mask(f'The judge "{settings.model}" gave no answer: {why}.')) from None

    def _connect(self, settings: Settings) -> "Endpoint | Ollama":
        import httpx2

        from tiercel.evals.endpoints import Endpoint, Ollama, is_ollama

        url = fill(settings.url, self._values()) if "{" in settings.url else settings.url
        if "{" in url:
            raise UsageError(f'tiercel.toml: [judge] url "{url}" has a placeholder that names no service.')
        key, timeout = _key(settings), parse_duration(settings.timeout)
        try:
            server = self._clients.enter_context(client(re.sub(r"/v1/?$", "", url), timeout=timeout))
        except (ValueError, httpx2.InvalidURL) as error:
            raise UsageError(f'tiercel.toml: [judge] url "{url}" is not an address: {error}.') from None
        # Through its other protocols, Ollama hides that a model is blind or that a prompt was cut.
        if settings.protocol == "ollama" or is_ollama(server):
            return Ollama(server, settings, key)
        return Endpoint(server, settings, key)


def _key(settings: Settings) -> str:
    if settings.key_variable is None:
        return "none"
    key = os.environ.get(settings.key_variable, "").strip()
    secrets.add(key)
    if not re.fullmatch(r"[!-~]+", key):
        raise Unproven(f"set {settings.key_variable} to its API key")
    return key


def _stated(text: object, what: str) -> str:
    if not isinstance(text, str) or not text.strip():
        raise UsageError(f"The judge needs a {what}, but got {text!r:.80}.")
    return secrets.mask_stored(text)


def as_check(id: str, question: str, outcome: Answer | Exception, **fields: Any) -> Check:
    """An answer, or the failure to get one, as a check."""
    if isinstance(outcome, Exception):
        extra = {"answer": UNSURE, "confidence": None, "question": question}
        return Check(id, Verdict.UNPROVEN, f"{question} {outcome}", extra=extra, **fields)
    message = "\n".join([f"{question} The judge says {outcome}", *outcome.warnings])
    return Check(
        id, outcome.verdict, message, extra=structs.asdict(outcome) | {"question": question}, **fields
    )
