"""The `[judge]` table."""

import re
from typing import Annotated, Any, Literal

from msgspec import Meta

from tiercel.config.tables import Duration, Table, Text


class Judge(Table, frozen=True):
    """The model that judges pictures and text."""

    url: str
    """Its server, such as "http://127.0.0.1:11434" or "{ollama.url}"."""
    model: Text
    """The model's name on that server."""
    protocol: Literal["ollama", "openai-chat", "openai-responses", "anthropic-messages"] = "ollama"
    """The server's API."""
    key_variable: str | None = None
    """The name of the environment variable that holds the API key."""
    timeout: Duration = "60s"
    """How long an answer may take."""
    min_confidence: Annotated[float, Meta(ge=0, le=1)] = 0.6
    """Where the server gives a confidence, a yes or no below this is unsure."""
    max_tokens: Annotated[int, Meta(ge=1)] = 2048
    """The maximum length of a reply in tokens, reasoning included."""
    context: Annotated[int, Meta(ge=64)] = 8192
    """For Ollama: the tokens that the prompt and the reply may take together."""

    def check(self, config: Any) -> None:
        """Validate the URL and the variable's name."""
        if not re.fullmatch(r"(https?://[^/\s]|\{)\S*", self.url):
            raise ValueError(f'has the url "{self.url}". Start it with http:// or https://, with no spaces.')
        if self.key_variable is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", self.key_variable):
            # The value is not shown: it may be the key.
            raise ValueError('key_variable must be the name of a variable, such as "JUDGE_API_KEY".')
