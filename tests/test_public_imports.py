"""Every name that the manual and the examples of 0.2.0 import must stay where they found it."""

from importlib import import_module

import pytest

DOCUMENTED = {
    "tiercel": "eventually expect",
    "tiercel.core.errors": "TiercelError",
    "tiercel.hub.installer": "Installer",
    "tiercel.hub.server": "Hub",
    "tiercel.llm.form": "Answer Image Message Other Reasoning Request Text ToolCall ToolResult",
    "tiercel.llm.model": "ScriptedModel",
    "tiercel.llm.plugins": "CHAT register rule",
    "tiercel.llm.protocol": "Protocol",
    "tiercel.llm.wire": "Malformed",
    "tiercel.ui": "JsError Locator Ui UiError UiTimeout attach launch",
}


@pytest.mark.parametrize("module", DOCUMENTED)
def test_a_documented_import_works(module):
    assert [name for name in DOCUMENTED[module].split() if not hasattr(import_module(module), name)] == []
