"""Answers native dialogs, which `js/channel/` announces just before they open."""

from typing import Any

from tiercel.ui.state.modals import Modal, native_answer
from tiercel.ui.state.pending import Pending
from tiercel.ui.webdriver.documents import Task
from tiercel.ui.webdriver.webkit.tab import Tab
from tiercel.ui.wire.connection import Reply

_MOST_TRIES = 200


def answer(tab: Tab, modal: Modal, result: Any) -> Pending:
    """Start answering, so that the page's call returns `result`."""
    (accept, text), task, tries = (
        native_answer(result),
        Task("answering the dialog"),
        iter(range(_MOST_TRIES)),
    )

    def answer_if_shown(shown: Reply) -> None:
        if shown.result.get("result"):
            if accept and modal.type == "prompt":
                tab.automate("setUserInputForCurrentJavaScriptPrompt", userInput=text)
            command = f"{'accept' if accept else 'dismiss'}CurrentJavaScriptDialog"
            tab.automate(command).after(lambda reply: task.end(reply.error))
        elif shown.error or next(tries, None) is None:
            task.end(shown.error)
        else:
            look()

    def look() -> None:
        tab.automate("isShowingJavaScriptDialog").after(answer_if_shown)

    with tab.connection.changed:
        look()
    return task
