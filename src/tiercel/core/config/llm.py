"""The `[mock_llm]` table."""

from tiercel.core.config.tables import Table


class MockLlm(Table, frozen=True):
    """The scripted model behind {mock_llm.url}."""
