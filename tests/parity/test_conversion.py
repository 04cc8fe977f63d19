"""Each invariant that needs the truth is broken here, between every two protocols."""

import itertools

import msgspec
import pytest

from tests.llm.exchanges import CALL, CHAT, MESSAGES, NAMES, RESPONSES, asking, made
from tiercel.core.config.llm import Call
from tiercel.llm.form import Image, Message, Reasoning, Text, Tool, ToolCall, ToolResult
from tiercel.llm.protocols import PROTOCOLS
from tiercel.parity.corpus import CORPUS
from tiercel.parity.sides import side_of
from tiercel.parity.snapshot import Mend, Snapshot

ROUTES = list(itertools.product(NAMES, NAMES))
USAGE = {"usage": {"input": 100, "cached": 80, "output": 5}}
HELLO = {"text": "Grüß dich"}
ORDER = {"tool_calls": [CALL]}


def faults(route, *, sent=None, got=None, said=HELLO, given=None, stream=True, category="text", **fields):
    sent, got = (msgspec.structs.replace(one or sent or asking(), max_tokens=99) for one in (sent, got))
    client = made(route[0], stream=stream, request=sent, **USAGE | (said if given is None else given))
    provider = made(route[1], stream=stream, request=got, **USAGE | said)
    snapshot = Snapshot(**msgspec.structs.asdict(client), category=category, upstream=(provider,), **fields)
    return {fault.cause: fault.message for _, fault in side_of(snapshot).faults}


def turns(*parts, system=None):
    messages = [Message("system", (Text(system),))] if system else []
    messages += [
        Message("assistant" if isinstance(one, ToolCall | Reasoning) else "user", (one,)) for one in parts
    ]
    return asking(messages=tuple(messages))


def history(first="a", second="b", ids="ab", **first_result):
    calls = [ToolCall(call_id, "get_order", {"id": at}) for at, call_id in enumerate(ids)]
    return turns(
        *calls, ToolResult(first, (Text("one"),), **first_result), ToolResult(second, (Text("two"),))
    )


DOWN = {
    "arguments lost": (ORDER, {"tool_calls": [CALL | {"arguments": {}}]}, "tool-arguments", '{"id": 42}'),
    "true for 1": (
        {"tool_calls": [CALL | {"arguments": {"id": 1}}]},
        {"tool_calls": [CALL | {"arguments": {"id": True}}]},
        "tool-arguments",
        "true",
    ),
    "call lost": ({"tool_calls": [CALL, CALL | {"name": "b"}]}, ORDER, "tool-call", '"b"'),
    "call doubled": (ORDER, {"tool_calls": [CALL, CALL]}, "tool-call", "never made"),
    "text lost": (HELLO, {"text": "Grüß"}, "text", "Grüß dich"),
    "character split": (HELLO, {"text": "Gr\ufffd\ufffdß dich"}, "text", "Grüß"),
    "stop reason": (HELLO | {"stop": "content_filter"}, HELLO, "stop-reason", "content_filter"),
    "cached twice": (HELLO, HELLO | {"usage": {"input": 180, "cached": 80, "output": 5}}, "usage", "180"),
    "cut ends cleanly": (HELLO | {"cut_after": 1}, {"text": "Grüß"}, "cut-stream", "normal end"),
    "error hidden": ({"status": 500, "error": "Down."}, {}, "hidden-error", "Down."),
    "status changed": ({"status": 429}, {"status": 500}, "error-status", "429"),
    "answer refused": (HELLO, {"status": 500, "error": "Oops."}, "refused", "Oops."),
}
UP = {
    "system": (turns(Text("Hi"), system="Be kind."), turns(Text("Hi")), "system-text", "Be kind."),
    "text": (turns(Text("one"), Text("two")), turns(Text("two")), "text", '"one"'),
    "order": (turns(Text("one"), Text("two")), turns(Text("two"), Text("one")), "text", "in its place"),
    "image": (turns(Text("Hi"), Image("data:image/png;base64,AA")), turns(Text("Hi")), "image", "base64,AA"),
    "tool choice": (asking(tool_choice="required"), asking(), "parameter", "required"),
    "temperature": (asking(temperature=0), asking(), "parameter", "temperature"),
    "schema": (
        asking(),
        asking(tools=(Tool("get_order", "Find an order.", {"type": "object"}),)),
        "tool-definition",
        "integer",
    ),
    "results swapped": (history(), history("b", "a"), "call-id", "is tied to"),
    "result orphaned": (history(), history("x"), "call-id", '"x"'),
}


@pytest.mark.parametrize("route", ROUTES)
def test_losses_on_the_way_down(route):
    for name, (said, given, cause, fact) in DOWN.items():
        assert faults(route, said=said) == {}, name
        assert fact in faults(route, said=said, given=given).get(cause, ""), name


@pytest.mark.parametrize("route", ROUTES)
def test_losses_on_the_way_up(route):
    for name, (sent, got, cause, fact) in UP.items():
        assert faults(route, sent=sent) == {}, name
        assert fact in faults(route, sent=sent, got=got).get(cause, ""), name


@pytest.mark.parametrize("route", ROUTES)
def test_a_right_conversion_of_the_corpus_has_no_fault(route):
    for sketch in (one for one in CORPUS if one.needs <= PROTOCOLS[route[0]].carries):
        if not (
            sketch.mend
            or sketch.reply.pause
            or sketch.reply.cut_after
            or sketch.reply.stop == "stop_sequence"
        ):
            found = faults(route, sent=sketch.request, said=msgspec.to_builtins(sketch.reply))
            assert found.keys() <= {"not-carried"}, sketch.name


def test_ids_may_be_renamed_if_the_links_hold():
    assert faults((MESSAGES, CHAT), sent=history(), got=history("x", "y", ids="xy")) == {}


def test_a_loss_is_minor_only_where_the_protocol_has_no_place_for_it():
    stop, flagged = asking(stop=("END",)), history(is_error=True)
    assert list(faults((MESSAGES, CHAT), sent=stop, got=asking())) == ["parameter"]
    assert list(faults((MESSAGES, RESPONSES), sent=stop)) == ["not-carried"]
    assert list(faults((MESSAGES, MESSAGES), sent=flagged, got=history())) == ["parameter"]
    assert list(faults((MESSAGES, CHAT), sent=flagged)) == ["not-carried"]


@pytest.mark.parametrize("route", [(MESSAGES, RESPONSES), (RESPONSES, MESSAGES), (MESSAGES, MESSAGES)])
def test_opaque_reasoning_must_come_back(route):
    sealed = turns(Reasoning("Hm.", "seal"), Text("Go on."))
    assert faults(route, sent=sealed, returns="seal") == {}
    lost = faults(route, sent=sealed, got=turns(Reasoning("Hm."), Text("Go on.")), returns="seal")
    assert "seal" in lost["opaque-reasoning"]


@pytest.mark.parametrize(
    ("given", "optional", "required"),
    [
        (ORDER, [], []),
        ({"status": 502}, [], []),
        (None, ["unmended"], ["governance"]),
        ({"tool_calls": [CALL | {"arguments": {}}]}, ["tool-arguments"], ["governance"]),
    ],
    ids=["repaired", "refused", "passed on", "emptied"],
)
def test_what_may_become_of_broken_arguments(given, optional, required):
    said = {"tool_calls": [CALL | {"arguments": '{"id": 42,}'}]}
    for owed, causes in ((False, optional), (True, required)):
        mend = Mend((Call(**CALL),), required=owed)
        assert list(faults((CHAT, CHAT), said=said, given=given, category="governance", mend=mend)) == causes


@pytest.mark.parametrize(
    ("given", "optional", "required"),
    [
        (ORDER | {"text": "Wait.\n"}, [], []),
        (None, [], ["harvesting"]),
        (ORDER | {"text": "Wait. <tool_call>"}, ["text"], ["harvesting"]),
        ({"text": "Wait."}, ["text"], ["harvesting"]),
    ],
    ids=["harvested", "left as text", "markup left", "swallowed"],
)
def test_what_may_become_of_a_call_in_text(given, optional, required):
    said = {"text": "Wait. <tool_call>...</tool_call>"}
    for owed, causes in ((False, optional), (True, required)):
        mend = Mend((Call(**CALL),), "Wait.", owed)
        assert (
            list(faults((MESSAGES, CHAT), said=said, given=given, category="harvesting", mend=mend)) == causes
        )
