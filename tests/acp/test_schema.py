"""Validation errors name the place and the fault. tests/real/ compares the types with the official ones."""

import pytest

from tiercel.acp import schema

NEW = schema.type_of("agent", "session/new", "Request")
READ = schema.type_of("client", "fs/read_text_file", "Request")
STDIO = {"name": "a", "command": "a", "args": [], "env": []}


def with_server(server):
    return {"cwd": "/", "mcpServers": [server]}


@pytest.mark.parametrize(
    ("params", "said"),
    [
        (None, 'params: "cwd" is a required property'),
        ([], "params: expected an object, got an array"),
        ({"cwd": 5, "mcpServers": []}, "params.cwd: expected a string, got 5"),
        ({"cwd": "/", "mcpServers": "a" * 100}, "params.mcpServers: expected an array, got a string"),
        ({"cwd": "/", "mcpServers": "你\ud83d"}, 'params.mcpServers: expected an array, got "你\\ud83d"'),
        (with_server({"type": "http", "name": "a"}), 'params.mcpServers[0]: "url" is a required property'),
        (with_server({"name": "a"}), 'params.mcpServers[0]: "command" is a required property'),
        (with_server(STDIO | {"args": [None]}), "params.mcpServers[0].args[0]: expected a string, got null"),
        (with_server(STDIO | {"_meta": 1}), "params.mcpServers[0]._meta: expected an object or null, got 1"),
        (with_server(STDIO | {"type": "stdio"}), None),
    ],
    ids=range(10),
)
def test_an_error_names_the_place_and_the_fault(params, said):
    assert schema.error_in(NEW, params, "params") == said


def test_numbers_are_not_coerced():
    def is_valid(line):
        return not schema.error_in(READ, {"sessionId": "s", "path": "/a", "line": line}, "params")

    assert all(map(is_valid, (0, 1.0, 10**30, None)))
    assert not any(map(is_valid, (-1, 1.5, True, "1", float("inf"))))


def test_a_key_is_known_if_any_option_of_a_union_has_it():
    server = STDIO | {"type": "http", "url": "", "headers": [{"name": "", "value": "", "x": 1}], "y": 1}
    assert NEW.unknown_keys(with_server(server)) == [".mcpServers[].headers[].x", ".mcpServers[].y"]
