import json

import pytest

from tests.llm.exchanges import CALL, CHAT, made, saved

ID = "req_1761000000000_ab12cd"
KEY = {"authorization": "Bearer sk-half***masked"}
SOUND = made(CHAT, tool_calls=[CALL])
REQUEST, ANSWER = SOUND.request, json.loads(SOUND.response_text)
EMPTIED = json.loads(SOUND.response_text.replace('\\"id\\": 42', '\\"id\\": 0'))
WRAPPERS = {
    "hooks": lambda body, _: {
        "endpoint": "/v1/chat",
        "stage": "s",
        "requestId": ID,
        "timestamp": 1,
        "data": {"headers": KEY, "body": body},
    },
    "text": lambda body, _: {"stage": "s", "data": {"headers": KEY, "bodyText": json.dumps(body)}},
    "provider": lambda body, answer: {
        "meta": {"version": "2"},
        "url": "http://127.0.0.1/v1/chat/completions",
        "headers": KEY,
        "body": {"status": 200, "headers": KEY, "data": body} if answer else body,
    },
    "server": lambda body, _: {
        "timestamp": 1,
        "phase": "p",
        "serverVersion": "v2",
        "data": body,
        "metadata": {},
    },
}


def write(project, name, body, wrapper=None):
    wrapped = (
        WRAPPERS[wrapper](body, "response" in name)
        if wrapper
        else {"meta": {"buildTime": name}, "data": body}
    )
    project.write(f"{name}.json", json.dumps(wrapped))


def compare(project, *folders):
    outcome = project.tiercel("parity", "compare", *folders, "--json")
    assert "sk-half" not in outcome.text
    return outcome.code, [group["cause"] for group in outcome.layers["parity compare"]["groups"]]


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_one_folder_holds_both_versions(project, wrapper):
    write(project, f"s/anthropic-messages/{ID}/{ID}_compat-pre", REQUEST)
    write(project, f"s/anthropic-messages/{ID}/{ID}_compat-post", ANSWER)
    write(project, f"s/openai-chat/{ID}_provider-request", REQUEST, wrapper)
    write(project, f"s/openai-chat/{ID}_provider-response", ANSWER, wrapper)
    project.write(f"s/openai-chat/{ID}_routing-selected.json", "passed over")
    assert compare(project, "s") == (0, [])
    write(project, f"s/openai-chat/{ID}_provider-request.retry", REQUEST | {"model": "other"}, wrapper)
    assert compare(project, "s") == (2, ["model"])
    write(project, f"s/openai-chat/{ID}_provider-response", EMPTIED, wrapper)
    assert compare(project, "s") == (1, ["tool-arguments", "model"])


def test_a_request_with_one_version_alone_is_unproven_until_stages_are_mapped(project):
    write(project, "s/openai-chat/req-17-x_http-response", ANSWER, "server")
    write(project, "s/openai-chat/req-17-x_final-response", EMPTIED, "server")
    assert compare(project, "s") == (3, [])
    project.config(
        """
        [parity.stages]
        old = { final_response = ["http-response"] }
        new = { final_response = ["final-response"] }
        """
    )
    assert compare(project, "s") == (1, ["tool-arguments"])


def test_two_folders_in_the_later_layout_pair_stage_with_stage(project):
    stream = made(CHAT, stream=True, text="one two").response_text
    for folder in "ab":
        here = f"{folder}/openai-chat/ports/5555/openai-chat-router-1"
        write(project, f"{here}/request", REQUEST)
        project.write(
            f"{here}/provider-response.json", json.dumps({"headers": {"x": folder}, "bodyText": stream})
        )
    assert compare(project, "a", "b") == (0, [])
    write(project, f"{here}/provider-request", REQUEST, "provider")
    assert compare(project, "a", "b") == (3, [])
    project.write(f"{here}/provider-response.json", json.dumps({"bodyText": stream.replace(" two", "")}))
    assert compare(project, "a", "b") == (1, ["text"])


def test_a_stream_agrees_with_the_same_answer_assembled(project):
    write(project, f"s/openai-chat/{ID}_compat-post", ANSWER)
    stream = made(CHAT, stream=True, tool_calls=[CALL]).response_text
    project.write(f"s/openai-chat/{ID}_provider-response.json", json.dumps({"meta": {}, "bodyText": stream}))
    assert compare(project, "s") == (0, ["cosmetic"])  # its content is "", not null


def test_stages_with_no_data_prove_nothing(project):
    for folder in "ab":
        project.write(f"{folder}/openai-chat/{ID}_provider-request.json", '{"meta": {}, "headers": {}}')
    assert compare(project, "a", "b") == (3, [])


def test_the_last_of_the_attempts_counts_and_their_headers_do_not(project):
    def attempts(folder, stage, *bodies):
        tried = [{"attempt": 1, stage: {"headers": {"x-key": f"sk-half{folder}"}, **one}} for one in bodies]
        project.write(f"{folder}/chat/ports/1/r/provider-{stage}.json", json.dumps({"attempts": tried}))

    stream = made(CHAT, stream=True, text="one two").response_text
    for folder in "ab":
        attempts(folder, "request", {"body": REQUEST | {"model": folder}}, {"body": REQUEST})
        attempts(folder, "response", {"status": 200, "requestId": folder, "rawSse": stream})
        odd = {"trace": [{"headers": {"x-key": f"sk-half{folder}"}, "step": 1}]}
        project.write(f"{folder}/chat/ports/1/r/response.json", json.dumps(odd))
    assert compare(project, "a", "b") == (0, [])
    attempts("b", "response", {"status": 200, "rawSse": stream.replace(" two", "")})
    assert compare(project, "a", "b") == (1, ["text"])


def test_an_exchange_that_is_only_named_like_a_stage_is_compared(project):
    for folder, text in (("a", "one"), ("b", "two")):
        saved(project.root / folder / "plain.json", SOUND)
        saved(project.root / folder / "req_001_tool_call.json", made(CHAT, text=text))
    assert compare(project, "a", "b") == (1, ["text"])
