"""Each invariant that needs the truth is broken here, between every two protocols."""

import itertools

import msgspec
import pytest

from tests.llm.exchanges import CALL, CHAT, MESSAGES, NAMES, RESPONSES, asking, made, swapped, with_text
from tiercel.config.llm import Call
from tiercel.config.parity import Parity
from tiercel.llm.form import Image, Message, Reasoning, Text, Tool, ToolCall, ToolResult
from tiercel.llm.protocols import PROTOCOLS
from tiercel.parity.corpus import CORPUS
from tiercel.parity.diff import Rules
from tiercel.parity.findings import judge, noise_between
from tiercel.parity.snapshot import Repair, Snapshot
from tiercel.parity.version_result import result_of

ROUTES = list(itertools.product(NAMES, NAMES))
USAGE = {"usage": {"input": 100, "cached": 80, "output": 5}}
HELLO = {"text": "Grüß dich"}
ORDER = {"tool_calls": [CALL]}


def faults(route, *, sent=None, got=None, said=HELLO, given=None, stream=True, category="text", **fields):
    sent, got = (msgspec.structs.replace(one or sent or asking(), max_tokens=99) for one in (sent, got))
    client = made(route[0], stream=stream, request=sent, **USAGE | (said if given is None else given))
    provider = made(route[1], stream=stream, request=got, **USAGE | said)
    return messages_of(between(client, provider, category, **fields))


def between(client, provider, category="text", **fields):
    upstream = (provider,) if provider else ()
    return result_of(
        Snapshot(**msgspec.structs.asdict(client), category=category, upstream=upstream, **fields)
    )


def messages_of(side):
    return {fault.cause: fault.message for _, fault in side.faults}


def turns(*parts, system=None):
    messages = [Message("system", (Text(system),))] if system else []
    for said, group in itertools.groupby(parts, lambda one: isinstance(one, ToolCall | Reasoning)):
        run = tuple(group)
        messages += [Message("assistant", run)] if said else [Message("user", (one,)) for one in run]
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
    "error as a short answer": ({"status": 429}, {"stop": "length"}, "hidden-error", "429"),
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
    for recipe in (one for one in CORPUS if one.needs <= PROTOCOLS[route[0]].carries):
        if not (
            recipe.repair
            or recipe.reply.pause
            or recipe.reply.cut_after
            or recipe.reply.stop == "stop_sequence"
        ):
            found = faults(route, sent=recipe.request, said=msgspec.to_builtins(recipe.reply))
            assert found.keys() <= {"not-carried"}, recipe.name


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
    for is_required, causes in ((False, optional), (True, required)):
        repair = Repair((Call(**CALL),), required=is_required)
        assert (
            list(faults((CHAT, CHAT), said=said, given=given, category="governance", repair=repair)) == causes
        )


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
    for is_required, causes in ((False, optional), (True, required)):
        repair = Repair((Call(**CALL),), "Wait.", is_required)
        assert (
            list(faults((MESSAGES, CHAT), said=said, given=given, category="harvesting", repair=repair))
            == causes
        )


def test_a_request_that_a_real_provider_would_refuse():
    provider = made(MESSAGES, **HELLO, **USAGE)
    del provider.request["max_tokens"]
    found = messages_of(between(made(CHAT, **HELLO, **USAGE), provider))
    assert 'no "max_tokens"' in found["invalid-request"]
    assert messages_of(between(provider, provider)) == {}

    calls, results = [ToolCall(one, "f", {}) for one in "ab"], [ToolResult(one, (Text(one),)) for one in "ab"]
    sound, early = turns(*calls, *results, Text("Go.")), turns(*calls, Text("Go."), *results)
    apart = asking(messages=(*(Message("assistant", (call,)) for call in calls), *sound.messages[1:]))
    for name, refused in ((CHAT, [early, apart]), (MESSAGES, [early]), (RESPONSES, [])):
        for got in (sound, early, apart):
            found = faults((RESPONSES, name), sent=sound, got=got)
            assert list(found) == ["invalid-request"] * (got in refused), name


@pytest.mark.parametrize("name", NAMES)
def test_a_last_event_that_clients_would_discard(name):
    whole = made(name, stream=True, **HELLO)
    trimmed = with_text(whole, whole.response_text.rstrip())
    assert list(messages_of(between(trimmed, whole))) == ([] if name == CHAT else ["cut-stream"])
    assert messages_of(between(trimmed, trimmed)) == {}


def test_a_stop_word_that_was_not_translated():
    provider = made(MESSAGES, stop="stop_sequence", **HELLO, **USAGE)
    client = made(CHAT, **HELLO, **USAGE)
    assert messages_of(between(client, provider)) == {}
    for word in ("stop_sequence", "end_turn"):
        found = messages_of(between(swapped(client, '"stop"', f'"{word}"'), provider))
        assert f'"{word}", a word that openai-chat does not have' in found["stop-reason"]


def test_a_parameter_that_is_left_out_is_not_shown_as_its_default():
    found = faults((MESSAGES, CHAT), sent=asking(parallel_tool_calls=False), got=asking())
    assert found == {
        "parameter": "The client's parallel_tool_calls was false, but the provider was not told."
    }


def test_passing_on_what_the_old_version_spoiled_is_a_fix():
    nameless = made(CHAT, tool_calls=[CALL | {"id": ""}], **USAGE)
    old, new = (
        between(client, nameless, "normalising", repair=Repair((Call(**CALL),)))
        for client in (swapped(nameless, "get_order", ""), nameless)
    )
    findings = judge("case", old, new, Rules(Parity())).findings
    assert {one.kind for one in findings if one.severity != "minor"} == {"fix"}


def test_a_crash_in_one_of_two_runs_teaches_no_noise():
    sound = made(CHAT, **HELLO)
    crashed = msgspec.structs.replace(sound, status=0, response_text="", broken="the connection was dropped")
    assert noise_between("case", between(sound, sound), between(crashed, None), Rules(Parity())) == set()
