"""Gets one whole reply from a model, or says why there is none."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TypeVar

import httpx2
import msgspec

from tiercel.config.judge import Judge
from tiercel.core.errors import Unproven
from tiercel.core.secrets import mask
from tiercel.core.waiting import parse_duration
from tiercel.evals.answers import Prompt, Reply, Token, schema_of
from tiercel.llm.client import send
from tiercel.llm.exchange import Exchange
from tiercel.llm.form import Image, Json, Message, Request, Text
from tiercel.llm.protocol import Protocol
from tiercel.llm.protocols import CHAT, PROTOCOLS
from tiercel.llm.protocols.openai import ALTERNATIVES
from tiercel.llm.reading import read

T = TypeVar("T")
_IF_SLOW = "If it is only slow, raise [judge] timeout"
_TOO_LONG = re.compile(r"(?:exceeds|longer than) the (?:available )?context")
_OUT_OF_TOKENS = "its reply was cut off at {} tokens. Raise [judge] max_tokens"


def _send(http: httpx2.Client, protocol: Protocol, body: Json, settings: Judge, key: str) -> Exchange:
    exchange = send(http, protocol, body, key=key, timeout=parse_duration(settings.timeout))
    if exchange.broken:
        raise Unproven(f"{exchange.broken}. {_IF_SLOW}")
    return exchange


def _refusal(exchange: Exchange) -> Unproven:
    return Unproven(f"status {exchange.status}: {mask(exchange.response_text).strip()[:500]}")


class Endpoint:
    """A server that speaks one of `PROTOCOLS`."""

    def __init__(self, http: httpx2.Client, settings: Judge, key: str) -> None:
        self._http, self._settings, self._key = http, settings, key
        self._protocol = protocol = PROTOCOLS[settings.protocol]
        if re.search(r"/v\d", http.base_url.path):
            self._protocol = protocol.but(path=protocol.path.removeprefix("/v1"))
        self._refused: set[str] = set()

    def ask(self, prompt: Prompt) -> Reply:
        """Send the prompt. Raises `Unproven` unless a complete reply arrives."""
        exchange = self._send(prompt)
        if exchange.status != 200:
            raise _refusal(exchange)
        reading = read(exchange)
        answer = reading.answer
        if problem := reading.faults[0] if reading.faults else answer.error:
            raise Unproven(problem.message)
        if answer.stop == "length":
            raise Unproven(_OUT_OF_TOKENS.format(self._settings.max_tokens))
        if answer.stop != "end":
            raise Unproven(f'its reply ended with "{answer.wire_stop}"')
        with suppress(msgspec.ValidationError):
            return Reply(answer.text, msgspec.convert(list(_logprobs(reading.body)), tuple[Token, ...]))
        return Reply(answer.text)

    def _send(self, prompt: Prompt) -> Exchange:
        """Some models refuse a temperature, a schema or log probabilities by name. We can do without."""
        image = [Image(f"data:image/png;base64,{prompt.base64}")] if prompt.png else []
        messages = (
            Message("system", (Text(f"{prompt.system} {prompt.form}"),)),
            Message("user", (*image, Text(prompt.text))),
        )
        form = {"name": "answer", "strict": True, "schema": schema_of(prompt.choices)}
        offered = self._protocol.judge_keys(form) | {"temperature": {"temperature": 0}}
        optional = {word: keys for word, keys in offered.items() if word not in self._refused}
        extra = {key: value for keys in optional.values() for key, value in keys.items()}
        request = Request(self._settings.model, messages, max_tokens=self._settings.max_tokens, extra=extra)
        body = self._protocol.encode_request(request)
        newer = self._protocol.newer_keys
        body |= {key: body.pop(newer[key]) for key in newer if key in self._refused}
        exchange = _send(self._http, self._protocol, body, self._settings, self._key)
        named = {word for word in (*optional, *newer) if word in exchange.response_text} - self._refused
        if named and exchange.status in (400, 403, 422):
            self._refused |= named
            return self._send(prompt)
        return exchange


def _logprobs(data: Any) -> Iterator[Any]:
    """The tokens under "logprobs", wherever in the body the protocol keeps them."""
    if isinstance(data, dict) and (found := data.get("logprobs")):
        tokens = found.get("content") if isinstance(found, dict) else found
        yield from tokens if isinstance(tokens, list) else ()
    elif isinstance(data, dict | list):
        for value in data.values() if isinstance(data, dict) else data:
            yield from _logprobs(value)


class _Model(msgspec.Struct, frozen=True):
    capabilities: tuple[str, ...] = ()
    model_info: Json | None = None


class _Said(msgspec.Struct, frozen=True):
    content: str


class _Chat(msgspec.Struct, frozen=True):
    message: _Said
    done: bool
    done_reason: str = "stop"
    prompt_eval_count: int = 0
    eval_count: int = 0
    logprobs: tuple[Token, ...] | None = None


class Ollama:
    """Ollama's own API, the only one that tells whether the model sees and how much of the prompt it read."""

    def __init__(self, http: httpx2.Client, settings: Judge, key: str) -> None:
        self._http, self._settings, self._key = http, settings, key
        self._model = self._post("/api/show", {}, _Model)
        facts = self._model.model_info or {}
        own = facts.get(f"{facts.get('general.architecture')}.context_length")
        self._context = min(settings.context, own) if isinstance(own, int) else settings.context

    def ask(self, prompt: Prompt) -> Reply:
        """Send the prompt. Raises `Unproven` unless the model read all of it and finished its reply."""
        if prompt.png and "vision" not in self._model.capabilities:
            raise Unproven("it cannot see pictures, and would invent an answer. Name a vision model")
        images = {"images": [prompt.base64]} if prompt.png else {}
        # Small models lean to yes if they are barred from the "No" that they would write, or told of JSON.
        spellings = [*prompt.choices, *map(str.capitalize, prompt.choices)]
        body = {
            "messages": [
                {"role": "system", "content": prompt.system},
                {"role": "user", "content": prompt.text, **images},
            ],
            "stream": False,
            # By default Ollama drops a part of a long prompt. Newer ones drop so much that no count shows it.
            "truncate": False,
            "shift": False,
            "format": schema_of(spellings, maxLength=200),
            "logprobs": True,
            "top_logprobs": ALTERNATIVES,
            "options": {"temperature": 0, "num_ctx": self._context, "num_predict": self._settings.max_tokens},
            **({"think": False} if "thinking" in self._model.capabilities else {}),
        }
        chat = self._post("/api/chat", body, _Chat)
        if chat.prompt_eval_count + chat.eval_count >= self._context:
            raise self._too_long()
        if chat.done_reason == "length":
            raise Unproven(_OUT_OF_TOKENS.format(self._settings.max_tokens))
        if not chat.done or chat.done_reason != "stop":
            raise Unproven("its reply was not finished")
        return Reply(chat.message.content, chat.logprobs or ())

    def _too_long(self) -> Unproven:
        return Unproven(
            f"the prompt fills its context of {self._context} tokens. "
            "Judge less at once, or raise [judge] context"
        )

    def _post(self, path: str, body: Json, kind: type[T]) -> T:
        model = self._settings.model
        exchange = _send(self._http, CHAT.but(path=path), {"model": model, **body}, self._settings, self._key)
        if exchange.status == 404:
            raise Unproven(f'{_refusal(exchange)}. Run "ollama pull {model}", or check [judge] protocol')
        if exchange.status != 200:
            raise self._too_long() if _TOO_LONG.search(exchange.response_text) else _refusal(exchange)
        try:
            return msgspec.json.decode(exchange.response_text, type=kind)
        except (msgspec.DecodeError, RecursionError):
            raise Unproven(
                f"{path} did not answer as Ollama does: {mask(exchange.response_text)[:300]!r}"
            ) from None


def is_ollama(http: httpx2.Client) -> bool:
    """Whether the server's front page identifies it as Ollama."""
    try:
        with http.stream("GET", "/") as response:
            return next(response.iter_bytes(), b"").startswith(b"Ollama is running")
    except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
        raise Unproven(f"could not connect to {http.base_url}: {error}") from None
    except httpx2.TimeoutException:
        raise Unproven(f"{http.base_url} is silent. {_IF_SLOW}") from None
    except httpx2.RequestError:
        return False
